seamtest: 1
name: passes-every-kind-of-field-through-a-proxy
variables:
  order:
    order_id: 18446744073709551615
    state: PAID
    total: {cents: "-9223372036854775808"}
    counts: {a: 9007199254740993}
    member: 0
    extra: {"@type": type.googleapis.com/common.Money, cents: 5}
    placed: "2026-01-02T03:04:05Z"
    lasts: 1.500s
    free: {n: 1.5, list: [true, null]}
    note: ""
    blob: AP8=
    weight: 1.50
steps:
  - grpc: shop.Orders/Echo
    target: "{{front.address}}"
    json: "{{order}}"
    headers: {x-many: [one, two]}
    gzip: true
    expect:
      json:
        orderId: 18446744073709551615
        state: PAID
        total: {cents: -9223372036854775808}
        counts: {a: 9007199254740993}
        member: 0
        guest: {$exists: false}
        extra: {cents: 5}
        placed: "2026-01-02T03:04:05Z"
        lasts: 1.5s
        free: {n: 1.5, list: [true, null]}
        note: ""
        blob: AP8=
        weight: 1.5
      headers: {x-seen: [one, two]}
      trailers: {x-end: [a, b], x-raw-bin: AP8}
      calls:
        - {service: front, grpc: Echo, json: {order_id: "18446744073709551615"}, count: 1}
        - {service: orders, grpc: Echo, headers: {x-many: [one, two]}, count: 1}
---
seamtest: 1
name: passes-with-defaults-and-presence-told-apart
steps:
  - {grpc: Get, target: "{{orders.address}}", expect: {json: {guest: unset, state: NEW, order_id: 0}}}
  - {grpc: Get, target: "{{orders.address}}", json: {discount: 0}, expect: {json: {guest: zero}}}
---
seamtest: 1
name: passes-with-a-status-its-text-and-details
steps:
  - grpc: Get
    target: "{{front.address}}"
    json: {order_id: 404}
    expect: {status: NotFound, text: "no such order, 100% sure ✓", details: [{reason: GONE}]}
---
seamtest: 1
name: passes-with-each-kind-of-stream
steps:
  - {grpc: List, target: "{{front.address}}", expect: {messages: [{order_id: 1}, {order_id: 2}]}, capture: {last: messages.1.order_id}}
  - {grpc: List, target: "{{front.address}}", json: {order_id: 1}, expect: {status: Aborted, messages: {$len: 1}}}
  - grpc: Import
    target: "{{front.address}}"
    messages: [{order_id: 1}, {order_id: "{{last}}"}]
    expect: {json: {order_id: 2}, calls: [{service: front, grpc: Import, messages: {$each: {state: NEW}}}]}
  - grpc: Chat
    target: "{{front.address}}"
    messages: [{order_id: 7}, {state: PAID}]
    expect: {messages: [{order_id: 7}, {guest: thanks}, {guest: bye}]}
---
seamtest: 1
name: passes-with-a-schema-of-its-own-or-by-reflection
steps:
  - {grpc: Echo, target: "{{orders.address}}", proto: protos/shop.proto}
  - {grpc: Echo, target: "{{orders.address}}", proto: reflection}
---
seamtest: 1
name: passes-with-an-expected-deadline
steps:
  - {grpc: Get, target: "{{front.address}}", json: {order_id: 408}, timeout: 50ms, expect: {status: DeadlineExceeded}}
---
seamtest: 1
name: fails-on-one-digit-of-a-uint64
steps:
  - {grpc: Echo, target: "{{orders.address}}", json: {order_id: 18446744073709551615}, expect: {json: {order_id: 18446744073709551614}}}
---
seamtest: 1
name: fails-on-an-unexpected-status
steps:
  - {grpc: Get, target: "{{orders.address}}", json: {order_id: 404}}
---
seamtest: 1
name: fails-on-a-miss
steps:
  - {grpc: Get, target: "{{orders.address}}", json: {discount: 5}, expect: {status: Unimplemented}}
---
seamtest: 1
name: errs-when-two-services-have-the-method
steps:
  - grpc: Get
---
seamtest: 1
name: errs-when-the-server-is-down
steps:
  - {grpc: Get, target: "127.0.0.1:1"}
