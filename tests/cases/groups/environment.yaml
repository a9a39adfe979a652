seamtest: 1
kind: Environment
variables: {realm: shop}
services:
  api:
    fixtures:
      - {when: {POST: /login, json: {user: eve}}, then: {status: 403}}
      - when: {POST: /login, json: {realm: shop}}
        then:
          headers: {Set-Cookie: "visitor={{request.json.user}}"}
          json: {token: "token-of-{{request.json.user}}", role: "{{request.json.role}}"}
      - {when: {GET: /me, headers: {Cookie: visitor=bob}}, then: {json: {token: "{{request.query.token}}"}}}
