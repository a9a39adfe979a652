seamtest: 1
kind: Environment
processes:
  api: {url: PUPPET_URL}
services:
  bank: {}
teardown:
  - GET: "{{api.url}}/release/flush"
---
seamtest: 1
name: leaves-a-call-for-the-teardown
steps:
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/flushed", hold: flush}]}
