seamtest: 1
name: passes-by-the-body-and-the-query
steps:
  - POST: "{{api.url}}/call"
    json:
      - {url: "{{bank.url}}/pay", method: POST, tag: none, json: {email: "{{seamtest.tag}}@example.test"}}
      - {url: "{{bank.url}}/look?code={{seamtest.tag | upper}}", tag: foreign}
    expect: {calls: [{service: bank, POST: /pay, count: 1}, {service: bank, GET: /look, count: 1}], only: true}
---
seamtest: 1
name: passes-with-its-own-fixture
fixtures: {bank: {then: {status: 402}}}
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/{{seamtest.tag}}", tag: none}]
    expect: {calls: [{service: bank, count: 1, capture: {status: response.status}}]}
  - check: {status: 402}
---
seamtest: 1
name: passes-although-its-cleanup-calls-again
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/{{seamtest.tag}}", tag: none}]
    expect: {calls: [{service: bank, count: 1}]}
cleanup:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/{{seamtest.tag}}", tag: none}]
    expect: {calls: [{service: bank, count: 1}]}
---
seamtest: 1
name: passes-beside-background-calls
steps:
  - POST: "{{api.url}}/call"
    json:
      - {url: "{{bank.url}}/health", tag: none}
      - {url: "{{bank.url}}/jobs", method: POST, tag: none, json: {kind: poll}}
    expect: {calls: [], only: true}
---
seamtest: 1
name: fails-on-a-tagged-call-that-looks-like-background
steps:
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/health"}], expect: {calls: [{service: bank, GET: /health, count: 0}]}}
