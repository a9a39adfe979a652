seamtest: 1
kind: Environment
services:
  shop:
    openapi: shop.openapi.yaml
    fixtures:
      - {when: {GET: /items/1}, then: {json: {id: 1}}}
      - {when: {GET: /items/2}, then: {status: 404}}
      - {when: {GET: /items}, then: {json: []}}
      - {when: {GET: /itmes}, then: {}}
      - {when: {POST: /items, json: {cost: 1}}, then: {status: 201}}
      - {when: {POST: /items}, then: {status: 409, json: {}}}
---
seamtest: 1
steps: [{exec: "true", expect: {calls: [{service: shop, DELETE: /item/1, count: 0}]}}]
