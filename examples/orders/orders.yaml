seamtest: 1
name: an order is committed, and then announced
steps:
  - POST: "{{api.url}}/orders"
    json: "{{order}}"
    expect:
      status: 201
      calls:
        - {service: db, sql: {$regex: "^INSERT INTO orders"}, committed: true, count: 1, name: saved}
        - {service: bank, POST: /charges, json: {amount: "59.97"}, count: 1}
        - {service: bus, publish: {routing_key: order.created}, json: {total: "59.97"}, after: saved, within: 4s}
  - sql: SELECT state, total FROM orders WHERE reference = $1
    params: ["{{order.reference}}"]
    expect: {rows: [{state: paid, total: 59.97}]}
---
seamtest: 1
name: three items take one query
steps:
  - POST: "{{api.url}}/orders"
    json: "{{order}}"
    expect: {calls: [{service: db, sql: {$regex: "^SELECT"}, count: 1}]}
invariants: # a sweep takes the shortest test that places an order, which is this one
  - if: {reply.status: 201}
    then: [{calls: [{service: bank, POST: /charges}]}]
---
seamtest: 1
name: the stock is fresh after an order
steps:
  - {GET: "{{api.url}}/products/{{lamp}}", expect: {json: {stock: 5}}}
  - {redis: [GET, "stock:{{lamp}}"], expect: {value: 5}}
  - {POST: "{{api.url}}/orders", json: "{{order}}", expect: {calls: [{service: cache, redis: [DEL, "stock:{{lamp}}"]}]}}
  - {GET: "{{api.url}}/products/{{lamp}}", expect: {json: {stock: 4}}}
  - {GET: "{{api.url}}/products/{{lamp}}", expect: {json: {stock: 4}, calls: [{service: db, count: 0}]}}
---
seamtest: 1
name: the customer gets one receipt
steps:
  - POST: "{{api.url}}/orders"
    json: "{{order}}"
    expect:
      calls:
        - service: mail
          mail: {to: ["{{order.email}}"], text: {$contains: "59.97 €"}}
          within: 4s
          capture: {link: {from: request.mail.text, regex: "https\\S+"}}
  - check: {link: "https://shop.test/orders/{{order.reference}}"}
calls:
  - {service: mail, count: 1}
---
seamtest: 1
name: a receipt that the mail server puts off is sent again
fixtures:
  mail: {then: [{error: 451}, {forward: true}]}
steps:
  - {POST: "{{api.url}}/orders", json: "{{order}}", expect: {calls: [{service: mail, count: {$gte: 2}, within: 4s}]}}
---
seamtest: 1
name: a declined card leaves nothing behind
fixtures:
  bank: {then: {status: 402}}
steps:
  - POST: "{{api.url}}/orders"
    json: "{{order}}"
    expect:
      status: 402
      calls:
        - {service: db, sql: {$regex: "^INSERT INTO orders"}, committed: false, count: 1}
        - {service: db, committed: true, count: 0}
  - {sql: SELECT stock FROM products WHERE sku = $1, params: ["{{lamp}}"], expect: {rows: [{stock: 5}]}}
