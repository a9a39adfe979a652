seamtest: 1
name: fails-on-one-digit-in-nineteen
steps:
  - GET: "{{data.url}}/order"
    expect: {json: {id: 9007199254740992}}
---
seamtest: 1
name: fails-on-each-operator
steps:
  - GET: "{{data.url}}/order"
    expect:
      json:
        count: {$lt: 99}
        price: {$in: [7, 8]}
        name: {$gt: 5}
        absent: {$ne: 1}
        note: {$exists: false}
        tags: {$unordered: [x, x, y]}
        none: {$each: {$is: string}}
        lines: [{sku: a}]
        meta: {$jsonschema: {required: [id]}}
---
seamtest: 1
name: fails-by-path-in-a-whole-value
steps:
  - GET: "{{data.url}}/order"
    expect:
      paths:
        $.lines: {$eq: [{sku: a, qty: 1}, {sku: c}]}
        $.count: "100"
        $.name: {$not: {$regex: A}}
---
seamtest: 1
name: fails-on-other-parts
steps:
  - GET: "{{data.url}}/words"
    expect:
      status: {$in: [201, 202]}
      headers: {X-Count: 7}
      text: {$len: 3}
      json: {name: Ada}
