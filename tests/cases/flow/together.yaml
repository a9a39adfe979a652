seamtest: 1
name: passes-when-both-requests-are-under-way-at-once
steps:
  - together: [{GET: PUPPET_URL/meet/both/2}, {GET: PUPPET_URL/meet/both/2}]
---
seamtest: 1
name: passes-with-one-winner
steps:
  - together:
      - {POST: "{{api.url}}/pay", expect: {status: {$in: [201, 409]}}, capture: {codes: {from: status, append: true}}}
      - {POST: "{{api.url}}/pay", expect: {status: {$in: [201, 409]}}, capture: {codes: {from: status, append: true}}}
    calls: [{service: api, POST: /pay, count: 2}]
  - check: {codes: {$unordered: [201, 409]}}
---
seamtest: 1
name: fails-on-a-double-charge
steps:
  - together:
      - &charge {POST: PUPPET_URL/call, json: [{url: "{{bank.url}}/charges", tag: trace}]}
      - *charge
    calls: [{service: bank, path: /charges, count: 1}]
---
seamtest: 1
name: errs-when-one-cannot-connect-and-holds-no-other-back
steps:
  - together: [{GET: "http://127.0.0.1:PORT_1/"}, {exec: "true"}]
