seamtest: 1
name: passes-beside-another-with-its-own-fixture
fixtures: {bank: [{when: {GET: /pay}, then: {json: first}}]}
steps:
  - GET: "{{api.url}}/meet/both/2"
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/pay"}], expect: {json: [{json: first}], calls: [{service: bank, count: 1}]}}
  - GET: "{{api.url}}/meet/both/2"
---
seamtest: 1
name: passes-beside-the-first
fixtures: {bank: [{when: {GET: /pay}, then: {json: second}}]}
steps:
  - GET: "{{api.url}}/meet/both/2"
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/pay"}], expect: {json: [{json: second}], calls: [{service: bank, count: 1}]}}
  - GET: "{{api.url}}/meet/both/2"
