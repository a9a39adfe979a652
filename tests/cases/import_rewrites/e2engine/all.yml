kind: Environment
name: library
version: 1.0.0
spec:
  services:
    - id: the.catalogue
      kind: http
      mode: mocked
      address: 127.0.0.1:18481
      fixtures:
        - when: {http: {method: GET, path: "/books?shelf=2"}}
          then: {http: {status: 200, body: '{"title": "{{Atlas}}"}'}}
---
kind: Test
name: passes-on-the-shelf
version: 1.0.0
spec:
  request: {http: {method: GET, url: "http://127.0.0.1:18481/books?shelf=2"}}
  expect:
    http: {status: 200, body: '{"title": "{{Atlas}}"}'}
    calls: [{service_id: the.catalogue, count: 1, http: {method: GET, path: /books}}]
---
kind: Test
name: fails-for-a-further-parameter
version: 1.0.0
spec:
  request: {http: {method: GET, url: "http://127.0.0.1:18481/books?shelf=2&row=1"}}
  expect: {http: {status: 200}}
