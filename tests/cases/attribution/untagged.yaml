seamtest: 1
name: forbids-a-payment
steps:
  - {GET: "{{api.url}}/echo", expect: {calls: [{service: bank, GET: /pay, count: 0}]}}
---
seamtest: 1
name: cares-about-another-path
steps:
  - {GET: "{{api.url}}/echo", expect: {calls: [{service: bank, GET: /other, count: 0}]}}
---
seamtest: 1
name: pays-with-a-foreign-trace
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/pay", tag: foreign}, {url: "{{bank.url}}/health", tag: none}]
    expect: {calls: [{service: bank, count: 1}]}
---
seamtest: 1
name: starts-after-the-stray
steps:
  - {GET: "{{api.url}}/echo", expect: {calls: [{service: bank, GET: /pay, count: 0}]}}
