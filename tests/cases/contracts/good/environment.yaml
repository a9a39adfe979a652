seamtest: 1
kind: Environment
settle: 0s
processes:
  api: {url: PUPPET_URL}
  own: {url: "{{plain.url}}", openapi: ../shop.openapi.yaml}
services:
  plain:
    fixtures: [then: {json: {id: 1, price: -1}}]
  shop:
    openapi: ../shop.openapi.yaml
    fixtures:
      - {when: {GET: /v1/items}, then: {headers: {x-total: 1}, json: [{id: 1, price: 2, note: null, part: null}]}}
      - {when: {POST: /v1/items}, then: {status: 201}}
      - {when: {GET: /v1/items/newest}, then: {status: 418}}
      - {when: {GET: "/v1/items/{id}"}, then: {json: {id: 1, price: "{{request.query.price | default: 1}}"}}}
      - {when: {DELETE: /v1/items/*}, then: {status: 204}}
