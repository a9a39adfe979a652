seamtest: 1
kind: Environment
services:
  shop:
    address: PORT_1
    fixtures:
      - when: {POST: /login, json: {user: ann, password: from-the-environment}}
        then: {json: {token: fresh-token-2}, headers: {Set-Cookie: visit=2}}
      - when: {POST: /orders, headers: {Authorization: Bearer fresh-token-2}, json: {note: '{{"{{"}}kept}}'}}
        then: {status: 201, json: {order: {id: 99}}}
      - when: {PUT: /orders/99, headers: {Cookie: visit=2}, json: {order_id: 99, count: 7}}
        then: {status: 302, headers: {Location: /nowhere}}
      - when: {POST: /forms, query: {key: k}, form: {a: "1", b: "x y", c: "it's"}, headers: {X-Shop: north}}
        then: {status: 404}
      - when: {GET: /search, query: {q: lamp}, headers: {Authorization: Basic YW5uOnA=}}
        then: {}
