seamtest: 1
kind: Environment
services:
  shop:
    fixtures:
      - {when: {POST: /cart}, then: {status: 201, state: {cart: filled, item: "{{request.json.item}}"}}}
      - {when: {GET: /cart, state: {cart: filled}}, then: {json: {item: "{{state.item}}"}}}
      - {when: {GET: /cart, state: {cart: {$exists: false}}}, then: {status: 404}}
      - {when: {POST: /checkout, state: {cart: filled}}, then: {json: {paid: "{{state.item}}"}, state: {cart: null}}}
      - {when: {method: GET, path: {$regex: '^/files/\d+\.pdf$'}}, then: {text: a file}}
      - {when: {GET: /item}, then: {json: "{{state.item}}"}}
  gateway:
    target: "{{shop.url}}"
---
seamtest: 1
name: passes-through-the-states
steps:
  - {POST: "{{shop.url}}/cart", json: {item: lamp}}
  - {GET: "{{shop.url}}/cart", expect: {json: {item: lamp}}}
  - {POST: "{{shop.url}}/checkout", expect: {json: {paid: lamp}}}
  - {GET: "{{shop.url}}/cart", expect: {status: 404}}
  - {POST: "{{shop.url}}/cart", json: {item: desk}}
---
seamtest: 1
name: fails-in-a-state-that-starts-empty
steps: [{POST: "{{shop.url}}/checkout", expect: {status: 501}}]
---
seamtest: 1
name: errs-on-a-state-that-is-not-set
steps: [{GET: "{{shop.url}}/item", expect: {status: 500}}]
---
seamtest: 1
name: passes-with-a-pattern-for-the-path
steps:
  - {GET: "{{shop.url}}/files/12.pdf", expect: {calls: [{service: shop, GET: {$contains: .pdf}, count: 1}]}}
---
seamtest: 1
name: fails-on-a-path-that-the-pattern-does-not-take
steps: [{GET: "{{shop.url}}/files/a.pdf", expect: {status: 501}}]
---
seamtest: 1
name: passes-by-failing-once-before-the-target-and-the-next-fixture
fixtures:
  gateway: [{then: [{status: 503}, {forward: true}]}]
  shop: [{when: {POST: /cart}, then: [{status: 429}, {forward: true, delay: 1ms}]}]
steps:
  - each: [503, 429, 201]
    as: status
    do: [{POST: "{{gateway.url}}/cart", json: {item: lamp}, expect: {status: "{{status}}"}}]
---
seamtest: 1
name: fails-when-nothing-takes-a-forwarded-call
fixtures:
  shop: [{when: {GET: /other}, then: {forward: true}}]
steps: [{GET: "{{shop.url}}/other", expect: {status: 501}}]
---
seamtest: 1
name: passes-when-a-lost-answer-has-taken-effect
fixtures:
  gateway: [{when: {POST: /cart}, then: {fault: lost}}]
  shop: [{when: {POST: /checkout}, then: {fault: lost}}, {when: {GET: /alone}, then: {fault: lost}}]
steps:
  - POST: PUPPET_URL/call
    json:
      - {method: POST, url: "{{gateway.url}}/cart", json: {item: lamp}}
      - {url: "{{shop.url}}/cart"}
      - {method: POST, url: "{{shop.url}}/checkout"}
      - {url: "{{shop.url}}/cart"}
      - {url: "{{shop.url}}/alone"}
    expect: {json: [{broken: true}, {json: {item: lamp}}, {broken: true}, {status: 404}, {broken: true}]}
---
seamtest: 1
name: fails-when-a-retry-after-a-lost-answer-acts-twice
fixtures:
  gateway: [{then: [{fault: lost}, {forward: true}]}]
steps:
  - POST: PUPPET_URL/call
    json: [&add {method: POST, url: "{{gateway.url}}/cart", json: {item: lamp}}, *add]
    expect: {calls: [{service: shop, POST: /cart, count: 1}]}
