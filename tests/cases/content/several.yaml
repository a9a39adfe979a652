seamtest: 1
name: passes-in-a-batch
steps:
  - exec: "echo {{seamtest.tag}} > first"
  - GET: "{{api.url}}/meet/batch/2"
calls: [{service: bank, count: 1, within: 5s}]
---
seamtest: 1
name: passes-in-the-same-batch
steps:
  - GET: "{{api.url}}/meet/batch/2"
  - {exec: cat first, capture: {first: {from: text, regex: '\w+'}}}
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/batch", method: POST, tag: none, json: ["{{first}}", "{{seamtest.tag}}"]}]
    expect: {calls: [{service: bank, count: 1}]}
