kind: Environment
version: 1.0.0
name: slips
spec:
  services:
    - {id: one, kind: http, mode: real, address: "127.0.0.1:8001"}
    - {id: one, kind: grpc, mode: mocked, address: nowhere, fixtures: []}
    - id: three
      kind: http
      mode: mocked
      address: "127.0.0.1:8001"
      fixtures:
        - when: {http: {method: get, path: a}}
          then: {http: {status: 99, boddy: "{}"}}
