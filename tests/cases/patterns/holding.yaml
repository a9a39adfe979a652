seamtest: 1
name: passes-with-listed-keys-only
steps:
  - GET: "{{data.url}}/order"
    expect: {json: {name: Ada, note: null, lines: [{sku: a}, {qty: 2}]}}
---
seamtest: 1
name: passes-with-exact-numbers-in-any-spelling
steps:
  - GET: "{{data.url}}/order"
    expect: {json: {id: 9007199254740993, price: 7.5, count: 1e2}}
---
seamtest: 1
name: passes-with-every-operator
steps:
  - GET: "{{data.url}}/order"
    expect:
      json:
        id: {$ne: 9007199254740992, $is: integer}
        count: {$gt: 99, $gte: 100, $lt: 100.5, $lte: 100, $in: [1, 100]}
        name: {$regex: "^A", $contains: da, $len: 3, $not: Bob}
        absent: {$exists: false}
        note: {$exists: true}
        tags: {$unordered: [y, x, y], $contains: x}
        lines: {$each: {qty: {$gte: 1}}, $contains: {sku: b}}
        none: {$each: {$is: string}, $len: 0}
        meta: {$eq: {$ref: other}}
        price: {$jsonschema: {type: number, minimum: 7}}
---
seamtest: 1
name: passes-with-paths-whose-form-decides-on-a-list
steps:
  - GET: "{{data.url}}/order"
    expect:
      paths:
        $.lines[0].sku: a
        $.lines[*].sku: [a, b]
        $.lines[?@.qty == 2].sku: [b]
        $.lines[?@.qty == 3]: {$len: 0}
---
seamtest: 1
name: passes-with-operators-on-other-parts
steps:
  - GET: "{{data.url}}/order"
    expect:
      status: {$gte: 200, $lt: 300}
      headers: {x-count: {$gt: 6}, X-Tags: [a, b], X-Note: "one, two", X-Absent: {$exists: false}}
      text: {$contains: "7.50"}
      duration: {$lt: 1m}
