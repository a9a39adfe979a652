seamtest: 1
kind: Environment
variables: {count: 1}
services:
  shop:
    fixtures:
      - when: {POST: /login, form: {client_secret: from-the-environment}, headers: {Authorization: Basic YW5uOnB3}}
        then: {json: {token: t0ken-of-ann}, headers: {Set-Cookie: visit=1}}
      - when:
          POST: /orders
          query: {note: a b}
          headers: {Authorization: Bearer t0ken-of-ann, Cookie: visit=1}
          json: {size: 2, due: 2030/02/01, key: {$len: 36}, as is: '{{"{{"}} not a name'}
        then: {status: 201, json: {id: 7}}
      - {when: {GET: /orders/7}, then: {json: {lines: [{count: 2}, {count: "{{count | int}}"}]}}}
      - {when: {PUT: /files, multipart: {title: Terms, file: {filename: terms.txt, text: "the terms\n"}}}, then: {status: 500}}
