seamtest: 1
kind: Environment
processes:
  bank: {command: "echo ready; exec sleep 600", ready: {log: ready}}
services:
  proxy: {target: "{{bank.url}}", fixtures: [{then: {fault: lost}}]}
  front: {target: "{{proxy.url}}"}
  api:
    fixtures:
      - {when: {PUT: "/users/{id}"}, then: {state: {user: "{{request.path.id}}"}}}
      - {when: {GET: /user, state: {user: 5}}, then: {}}
---
seamtest: 1
name: errs-when-a-lost-call-took-no-effect
steps: [{GET: "{{front.url}}/", expect: {status: 502}}]
---
seamtest: 1
name: passes-with-a-number-in-the-state-that-came-as-text
steps: [{PUT: "{{api.url}}/users/5"}, {GET: "{{api.url}}/user"}]
