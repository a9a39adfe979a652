seamtest: 1
kind: Environment
processes:
  api: {url: PUPPET_URL}
services:
  bank: {fixtures: [then: {}]}
setup:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/open", tag: trace}, {url: "{{bank.url}}/open", tag: trace, hold: setup}]
    expect: {calls: [{service: bank, count: 1}]}
---
seamtest: 1
name: passes-while-setup-is-revised
steps:
  - GET: "{{api.url}}/release/setup"
