seamtest: 1
name: passes-with-the-answers-of-wiremock
steps:
  - {GET: "{{mock.url}}/items?page=1", expect: {json: {items: ['{{"{{"}}kept}}']}}}
  - {GET: "{{mock.url}}/items?page=1&more=1", expect: {status: 418}}
  - {GET: "{{mock.url}}/items/8?colour=red", expect: {text: {$regex: '^item 8 in red at \d{4}$'}}}
  - {GET: "{{mock.url}}/items/8x", expect: {status: 418}}
  - {GET: "{{mock.url}}/items/7", expect: {status: 410, text: {$contains: '{{"{{"}}gone}}'}}}
  - {POST: "{{mock.url}}/orders", json: {count: 2, of: lamp desk}, expect: {status: 201, headers: {Location: /orders/1}}}
  - {POST: "{{mock.url}}/orders", json: {count: 2, of: lamp}, expect: {status: 418}}
  - {POST: "{{mock.url}}/orders", json: {count: 2, of: lamp desk}, headers: {X-Mode: testing}, expect: {status: 418}}
  - {POST: "{{mock.url}}/exact", json: {a: 1}, expect: {status: 202}}
  - {POST: "{{mock.url}}/exact", json: {a: 1, b: 2}, expect: {status: 418}}
  - {GET: "{{mock.url}}/cart", expect: {text: empty}}
  - {GET: "{{mock.url}}/cart", expect: {text: full}}
