kind: Environment
version: 1.0.0
name: library
spec:
  services:
    - id: mocked-http
      kind: http
      mode: mocked
      address: 127.0.0.1:PORT_1
      fixtures:
        - when: {http: {method: GET, path: /books/7}}
          then: {http: {status: 200, body: '{"id": 7, "title": "Atlas"}'}}
    - {id: real-http, kind: http, mode: real, address: "127.0.0.1:PORT_2", http_target: PUPPET_URL}
    - id: mocked-grpc
      kind: grpc
      mode: mocked
      address: 127.0.0.1:PORT_3
      proto:
        internal:
          package: library
          service: Loans
          methods: [{name: Borrow, request: {fields: [{name: book, type: int32}]}, response: {fields: [{name: days, type: int32}]}}]
      fixtures:
        - when: {grpc: {method: Borrow, message: {book: 7}}}
          then: {grpc: {status: OK, message: {days: 21}}}
    - id: real-grpc
      kind: grpc
      mode: real
      address: 127.0.0.1:PORT_4
      grpc_target: 127.0.0.1:PORT_3
      proto: {external: {file: loans.proto, service: library.Loans}}
