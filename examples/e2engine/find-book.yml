kind: Test
version: 1.0.0
name: find-book
spec:
  tags: [reading]
  request:
    http: {method: GET, url: "http://127.0.0.1:18461/books/7"}
  expect:
    http: {status: 200, body: '{"title": "Atlas", "id": 7}'}
    calls:
      - service_id: catalogue
        count: 1
        http: {method: GET, path: /books/7}
