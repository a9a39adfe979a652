kind: Test
version: 1.0.0
name: passes-over-http
spec:
  request:
    http:
      method: POST
      url: http://127.0.0.1:PORT_2/call
      body: |
        [{"url": "http://127.0.0.1:PORT_1/books/7", "tag": "none"}]
  expect:
    http: {status: 200}
    calls:
      - {service_id: real-http, http: {method: POST, path: /call}}
      - {service_id: mocked-http, count: 1, http: {method: GET, path: /books/7}}
      - {service_id: mocked-http, count: 0, http: {method: GET, path: /books/8}}
---
kind: Test
version: 1.0.0
name: passes-over-grpc
spec:
  request: {grpc: {target: "127.0.0.1:PORT_4", service: library.Loans, method: Borrow, message: {book: 7}}}
  expect:
    grpc: {status: OK, message: {days: 21}}
    calls: [{service_id: mocked-grpc, count: 1, grpc: {service: library.Loans, method: Borrow}}]
---
kind: Test
version: 1.0.0
name: fails-on-the-whole-body
spec:
  request: {http: {method: GET, url: "http://127.0.0.1:PORT_1/books/7"}}
  expect:
    http: {status: 201, body: '{"id": 8}'}
    calls: [{service_id: real-http, count: 1, http: {method: GET, path: /a}}]
---
kind: Test
version: 1.0.0
name: fails-on-a-miss
spec:
  request: {http: {method: GET, url: "http://127.0.0.1:PORT_1/books/8"}}
  expect: {http: {status: 501}}
---
kind: Test
version: 1.0.0
name: errs-on-a-refused-connection
spec:
  request: {http: {method: GET, url: "http://127.0.0.1:1/"}}
  expect: {http: {status: 200}}
