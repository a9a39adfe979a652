seamtest: 1
kind: Environment
services:
  shop:
    fixtures:
      - {when: {POST: /login}, then: {json: {token: "token-of-{{request.json.user}}"}}}
      - {when: {POST: /books, json: {title: broken}}, then: {status: 500}}
      - {when: {POST: /books}, then: {json: {id: 7}}}
      - then: {json: {key: "{{request.headers.x-key | default: 'none'}}"}}
