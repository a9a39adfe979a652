seamtest: 1
name: errs-on-a-zero-beside-another-type
steps:
  - {POST: "{{bank.url}}/pay", json: {amount: "500"}, expect: {calls: [{service: bank, json: {amount: {$gt: 100}}, count: 0}]}}
---
seamtest: 1
name: errs-on-a-zero-beside-another-spelling-of-its-key
steps:
  - {POST: "{{bank.url}}/pay", json: {userId: 7}, expect: {calls: [{service: bank, json: {user_id: 7}, count: 0}]}}
---
seamtest: 1
name: fails-a-negation-over-a-final-line-break
steps:
  - {exec: echo error, expect: {text: {$ne: error}}}
---
seamtest: 1
name: fails-when-a-value-is-found-as-plain-text
variables: {mail: a+b@shop.example}
steps:
  - {exec: [printf, "{{mail}}"], expect: {text: {$not: {$regex: "^{{mail}}$"}}}}
---
seamtest: 1
name: errs-when-the-command-is-not-there
steps:
  - {exec: exit 127, expect: {code: {$ne: 0}}}
---
seamtest: 1
name: fails-on-a-zero-with-an-inner-star
steps:
  - {POST: "{{bank.url}}/v1/7/refund", expect: {calls: [{service: bank, POST: /v1/*/refund, count: 0}]}}
---
seamtest: 1
name: passes-with-a-header-beyond-ascii
steps:
  - {GET: "{{bank.url}}/a", headers: {x-name: José}, expect: {calls: [{service: bank, headers: {x-name: José}}]}}
