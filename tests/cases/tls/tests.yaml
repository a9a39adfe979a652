seamtest: 1
name: passes-with-the-certificate-of-the-run
steps:
  - {GET: "{{secure.url}}/", expect: {json: {ok: true}}}
  - {GET: "https://localhost:{{secure.port}}/", tls: {ca: "{{tls.ca}}"}}
  - grpc: Ping
  - {GET: "{{front.url}}/", expect: {json: {ok: true}, calls: [{service: secure, count: 1}]}}
---
seamtest: 1
name: passes-since-another-process-verifies-unless-told-not-to
steps:
  - exec: seamtest run alone --no-store -V url={{secure.url}} -V ca={{tls.ca}}
    expect: {code: 3, text: {$regex: '(?s)not from an authority that is trusted.*PASS  GET.*PASS  GET.*ERROR GET'}}
---
seamtest: 1
name: errs-on-a-file-that-is-no-certificate
steps:
  - {GET: "{{secure.url}}/", tls: {ca: ping.proto}}
