seamtest: 1
kind: Environment
settle: 500ms
processes:
  api: {url: PUPPET_URL}
services:
  bank: {fixtures: [then: {}]}
---
seamtest: 1
name: fails-on-a-call-behind-a-slow-one
fixtures: {bank: [{when: {GET: /other}, then: {delay: 1s}}]}
steps:
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/other", hold: slow}, {url: "{{bank.url}}/pay", hold: slow}]}
  - GET: "{{api.url}}/release-behind/slow"
    expect: {calls: [{service: bank, GET: /other, within: 1m}, {service: bank, GET: /pay, count: 0}]}
