seamtest: 1
name: passes-by-the-header
steps:
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/pay"}], expect: {calls: [{service: bank, count: 1}]}}
---
seamtest: 1
name: passes-by-traceparent-through-a-real-service
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{gateway.url}}/call", method: POST, tag: trace, json: [{url: "{{bank.url}}/pay", tag: trace}]}]
    expect: {calls: [{service: gateway, count: 1}, {service: bank, count: 1}]}
