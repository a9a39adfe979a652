seamtest: 1
tags: {a: b}
variables: [a]
secrets: a
retries: -1
only: maybe
cleanup: a
steps:
  - url: http://127.0.0.1:1/
    query: {a: {b: c}}
    headers: {"bad name": a}
    auth: {basic: {user: a}}
    multipart: {upload: {filename: a}}
    redirects: many
    tls: {cert: a.pem}
    http2: 2
    quiet: 5
    capture: {a: {regex: "("}}
  - {grpc: "", messages: {a: b}, proto: [], gzip: 1}
  - {exec: [], stdin: [a], expect: {status: 0}}
  - exec: "true"
    expect: {calls: [{service: a, within: soon, capture: {a: json.a}}, {GET: /}]}
