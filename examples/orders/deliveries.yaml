seamtest: 1
name: a delivery adds to the stock
steps:
  - publish: {routing_key: deliveries}
    json: {sku: "lamp-{{seamtest.tag}}", count: 3}
    expect:
      calls:
        - {service: db, sql: {$regex: "^UPDATE"}, params: [3, "lamp-{{seamtest.tag}}"], committed: true, within: 4s, name: added}
        - {service: bus, settled: {queue: deliveries, as: ack}, after: added, within: 4s}
  - {GET: "{{api.url}}/products/lamp-{{seamtest.tag}}", expect: {json: {stock: 8}}}
---
seamtest: 1
name: a delivery of no known product is rejected
steps:
  - publish: {routing_key: deliveries}
    json: {sku: "sofa-{{seamtest.tag}}", count: 1}
    expect: {calls: [{service: bus, settled: {as: reject}, within: 4s}]}
