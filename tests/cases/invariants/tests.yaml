seamtest: 1
name: passes-on-the-calls-that-took-effect
x-pay: &pay
  POST: PUPPET_URL/call
  json: [{url: "{{bank.url}}/charges", method: POST, retries: 2}]
steps: [*pay]
invariants:
  - calls: [{service: bank, POST: /charges, count: 2}]
  - check: {reply.status: 200, reply.json.0.json.id: 7}
calls: [{service: bank, count: 3}]
---
seamtest: 1
name: fails-on-a-lost-reply-that-took-effect
steps: [{POST: PUPPET_URL/call, json: [{url: "{{bank.url}}/charges", method: POST, retries: 2}]}]
invariants:
  - if: {reply.status: 200}
    then: [{calls: [{service: bank, POST: /charges, count: 1}]}]
---
seamtest: 1
name: passes-on-a-repeat-with-the-same-key
steps:
  - POST: PUPPET_URL/call
    json: [{url: "{{bank.url}}/charges", method: POST, headers: {Idempotency-Key: a}, retries: 2}]
invariants: [calls: [{service: bank, POST: /charges, count: 1}]]
---
seamtest: 1
name: errs-on-a-misspelt-part-of-the-reply
steps: [GET: PUPPET_URL/echo]
invariants: [GET: "PUPPET_URL/{{reply.json.pth}}"]
