seamtest: 1
name: pays
steps:
  - POST: "{{api.url}}/call"
    json:
      - {url: "{{fraud.url}}/health", tag: none}
      - {url: "{{fraud.url}}/users/ann/check", method: POST, retries: 1}
      - {url: "{{bank.url}}/keyed/17", method: POST, json: {reference: a}, retries: 1}
      - {url: "{{bank.url}}/bot{{token}}/blind", method: POST, retries: 1}
      - {url: "{{bank.url}}/storm", retries: 30}
    expect: {json: [{}, {status: 200}, {status: 200}, {status: 200}, {status: 200}]}
---
seamtest: 1
name: notes
steps:
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/notes", method: PUT}]}
invariants:
  - if: {reply.status: 200}
    then: [{calls: [{service: bank, PUT: /notes}]}]
---
seamtest: 1
name: notes at length
steps:
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/notes", method: PUT}]}
  - GET: "{{api.url}}/echo"
