seamtest: 1
kind: Environment
services:
  mail: {fixtures: [{then: {}}]}
before_each:
  - {exec: "printf {{who}}", capture: {greeted: text}}
after_each:
  - {name: drain the worker, GET: PUPPET_URL/release/worker}
  - exec: "echo after_each of {{who}} >> order.txt; test {{who}} != dan"
---
seamtest: 1
name: passes-with-the-mail-that-after-each-waits-for
variables: {who: ann}
steps:
  - check: {greeted: ann}
  - {POST: PUPPET_URL/call, json: [{url: "{{mail.url}}/send", tag: none, hold: worker}]}
calls: [{service: mail, count: 1}]
---
seamtest: 1
name: fails-for-a-mail-that-its-worker-sends-afterwards
variables: {who: bob}
steps:
  - POST: PUPPET_URL/call
    json: [{url: "{{mail.url}}/send", tag: none, hold: worker}]
    expect: {calls: [{service: mail, count: 0}]}
---
seamtest: 1
name: fails-without-the-mail-of-the-test-before
variables: {who: cy}
steps:
  - {GET: PUPPET_URL/release/worker, expect: {calls: [{service: mail}]}}
cleanup: [{exec: "echo cleanup of {{who}} >> order.txt"}]
---
seamtest: 1
name: fails-in-after-each
variables: {who: dan}
steps: [{exec: "true"}]
---
seamtest: 1
name: errs-when-only-the-hooks-ran
variables: {who: eve}
steps: [{set: {a: 1}}]
