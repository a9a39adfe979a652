seamtest: 1
name: fails-on-a-duplicate-after-its-end
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/pay"}, {url: "{{bank.url}}/pay", hold: late}]
    expect: {calls: [{service: bank, count: 1}]}
---
seamtest: 1
name: fails-on-a-miss-after-its-end
steps:
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/pya", hold: late}]}
---
seamtest: 1
name: fails-since-its-call-comes-late
steps:
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/other", hold: late}], expect: {calls: [{service: bank}]}}
---
seamtest: 1
name: fails-since-the-calls-during-it-are-anothers
steps:
  - {GET: "{{api.url}}/release/late", expect: {calls: [{service: bank, GET: /pay}]}}
---
seamtest: 1
name: passes-untouched
steps:
  - {GET: "{{api.url}}/echo", expect: {calls: [], only: true}}
