seamtest: 1
kind: Environment
variables: {last_sku: b}
services:
  shop:
    fixtures:
      - when: {POST: /login, form: {remember: "yes # please"}, headers: {Authorization: Basic YW5uOnB3}}
        then: {json: {token: t0ken-of-ann}, headers: {Set-Cookie: [other=2, visit=1; HttpOnly]}}
      - when: {POST: /orders, json: {size: 2, label: "2"}, headers: {Authorization: Bearer t0ken-of-ann}}
        then: {status: 201, headers: {Location: /orders/7}}
      - when: {GET: /orders/7}
        then: [{json: {state: open}}, {json: {state: paid, lines: [{sku: a}, {sku: "{{last_sku}}"}]}}]
      - {when: {PUT: /bytes, base64: AP8=}, then: {status: 500, base64: AP8=}}
