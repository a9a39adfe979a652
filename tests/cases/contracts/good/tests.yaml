seamtest: 1
name: passes-kept
steps:
  - {GET: "{{shop.url}}/v1/items?limit=49&ids=1,2&price[below]=2.5&other=x"}
  - {POST: "{{shop.url}}/v1/items", json: {price: 0, part: {price: 1}}}
  - {POST: "{{shop.url}}/v1/items", form: {price: 1.5, note: 7}}
  - {GET: "{{shop.url}}/v1/items/newest", expect: {status: 418}}
  - {GET: "{{shop.url}}/v1/items/7"}
---
seamtest: 1
name: passes-on-purpose
steps:
  - {POST: "{{shop.url}}/v1/items", json: {price: free}, breaks_contract: true}
  - {GET: "{{shop.url}}/v1/items/7", expect: {status: 503}}
fixtures:
  shop:
    - {when: {GET: /v1/items/7}, then: {status: 503}, breaks_contract: true}
    - {when: {GET: /v1/items/8}, then: {json: {id: 8, price: 8}}}
---
seamtest: 1
name: fails-parameters
steps:
  - {GET: "{{shop.url}}/v1/items?limit=50&ids=1,2147483648&price[below]=low", headers: {x-tenant: me}}
---
seamtest: 1
name: fails-parameters-of-a-caller
steps:
  - {POST: "{{api.url}}/call", json: [url: "{{shop.url}}/v1/items", url: "{{shop.url}}/v1/items/seven"]}
---
seamtest: 1
name: fails-bodies-of-a-caller
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{shop.url}}/v1/items", method: POST, json: {price: 1}}, {url: "{{shop.url}}/v1/items", method: POST}]
---
seamtest: 1
name: fails-a-body
steps:
  - {POST: "{{shop.url}}/v1/items", json: {part: {price: -1}, colour: red}}
---
seamtest: 1
name: fails-an-answer-with-a-placeholder
steps:
  - {GET: "{{shop.url}}/v1/items/7?price=high"}
---
seamtest: 1
name: fails-an-answer-of-a-process
steps:
  - {GET: "{{own.url}}/items/1"}
---
seamtest: 1
name: fails-a-status-of-a-process
steps:
  - {DELETE: "{{own.url}}/items/1"}
---
seamtest: 1
name: fails-no-such-operation
steps:
  - {PUT: "{{own.url}}/items/1"}
