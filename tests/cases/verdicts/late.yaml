seamtest: 1
name: fails-on-a-duplicate-during-a-later-step
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/pay", tag: trace}, {url: "{{bank.url}}/pay", tag: trace, hold: one}]
    expect: {calls: [{service: bank, count: 1}]}
  - GET: "{{api.url}}/release/one"
---
seamtest: 1
name: passes-with-a-warning-when-a-later-step-claims-it
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/pay", tag: trace}, {url: "{{bank.url}}/pay", tag: trace, hold: two}]
    expect: {calls: [{service: bank, count: 1}]}
  - {GET: "{{api.url}}/release/two", expect: {calls: [{service: bank, count: 1}]}}
---
seamtest: 1
name: fails-on-a-duplicate-in-its-cleanup
steps: [exec: "true"]
cleanup:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/undo", tag: trace}, {url: "{{bank.url}}/undo", tag: trace, hold: three}]
    expect: {calls: [{service: bank, count: 1}]}
  - GET: "{{api.url}}/release/three"
---
seamtest: 1
name: passes-and-leaves-its-tag-with-a-worker
steps:
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/refund", hold: four}]}
---
seamtest: 1
name: passes-with-a-warning-of-the-old-tag
steps:
  - {GET: "{{api.url}}/release/four", expect: {calls: [{service: bank, GET: /refund, count: 0}]}}
