seamtest: 1
kind: Environment
variables: {id: 7, status: 200}
services:
  shop:
    fixtures:
      - {when: {POST: /login, json: {password: pa55-of-ann}}, then: {status: "{{status}}", json: {access_token: t0ken}}}
      - when: {GET: /books/7, headers: {Authorization: Bearer t0ken}}
        then: {json: {id: "{{id | int}}", pages: [a, b]}}
