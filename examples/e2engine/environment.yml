kind: Environment
version: 1.0.0
name: library
description: A mocked catalogue over HTTP and a mocked loan desk over gRPC
spec:
  services:
    - id: catalogue
      kind: http
      mode: mocked
      address: 127.0.0.1:18461
      fixtures:
        - when:
            http: {method: GET, path: /books/7}
          then:
            http: {status: 200, body: '{"id": 7, "title": "Atlas"}'}
    - id: loans
      kind: grpc
      mode: mocked
      address: 127.0.0.1:18462
      proto:
        internal:
          package: library
          service: Loans
          methods:
            - name: Borrow
              request: {fields: [{name: book, type: int32}]}
              response: {fields: [{name: days, type: int32}]}
      fixtures:
        - when:
            grpc: {method: Borrow, message: {book: 7}}
          then:
            grpc: {status: OK, message: {days: 21}}
