seamtest: 1
name: passes-with-counts-order-and-only
steps:
  - POST: "{{api.url}}/call"
    json: ["{{pay}}", "{{pay}}", "{{mail}}"]
    expect:
      calls:
        - {service: bank, POST: /pay, query: {dry: "no"}, json: {amount: 5}, count: 2, name: paid}
        - {service: bank, json: {amount: 6}, count: 0}
        - {service: post, after: paid}
        - {service: post, count: {$lte: 3}}
      only: true
---
seamtest: 1
name: passes-with-calls-scoped-to-their-step
steps:
  - {POST: "{{api.url}}/call", json: ["{{pay}}"], expect: {calls: [{service: bank, count: 1}]}}
  - {POST: "{{api.url}}/call", json: ["{{pay}}"], expect: {calls: [{service: bank, count: 1}]}}
calls:
  - {service: bank, count: 2}
cleanup:
  - {POST: "{{api.url}}/call", json: ["{{pay}}"]}
---
seamtest: 1
name: passes-with-its-own-request-counted-and-exempt-from-only
steps:
  - {GET: "{{bank.url}}/direct", expect: {calls: [], only: true}}
calls:
  - {service: bank, GET: /direct, count: 1}
---
seamtest: 1
name: passes-once-an-awaited-call-comes
fixtures:
  post:
    - {when: {GET: /pause}, then: {delay: 50ms}}
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{post.url}}/pause", hold: soon}, {url: "{{bank.url}}/after", hold: soon}]
  - POST: "{{api.url}}/release-behind/soon"
    expect: {calls: [{service: bank, GET: /after, within: 10m}]}
---
seamtest: 1
name: passes-after-its-services-fell-quiet
fixtures:
  post:
    - {when: {GET: /pause}, then: {delay: 10ms}}
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{post.url}}/pause", hold: quiet, tag: none}, {url: "{{bank.url}}/after", hold: quiet, tag: none}]
  - POST: "{{api.url}}/release-behind/quiet"
    quiet: 1s
    expect: {calls: [{service: bank, GET: /after}]}
---
seamtest: 1
name: fails-with-the-nearest-call
steps:
  - POST: "{{api.url}}/call"
    json: ["{{pay}}"]
    expect:
      calls:
        - {service: bank, POST: /pay, json: {amount: 6}}
        - {service: post, count: 1, within: 20ms}
---
seamtest: 1
name: fails-on-too-many-without-waiting
steps:
  - {POST: "{{api.url}}/call", json: ["{{pay}}", "{{pay}}"], expect: {calls: [{service: bank, count: 1, within: 10m}]}}
---
seamtest: 1
name: fails-on-the-wrong-order
steps:
  - POST: "{{api.url}}/call"
    json: ["{{mail}}", "{{pay}}"]
    expect: {calls: [{service: bank, name: paid}, {service: post, after: paid}]}
---
seamtest: 1
name: fails-on-a-call-that-nothing-mentions
steps:
  - {POST: "{{api.url}}/call", json: ["{{pay}}", "{{mail}}"], expect: {calls: [{service: bank}], only: true}}
---
seamtest: 1
name: fails-when-the-call-came-in-another-step
steps:
  - {POST: "{{api.url}}/call", json: ["{{pay}}"]}
  - {POST: "{{api.url}}/call", json: [], expect: {calls: [{service: bank}]}}
---
seamtest: 1
name: fails-on-an-untagged-duplicate-within-the-window
fixtures:
  post:
    - {when: {GET: /pause}, then: {delay: 50ms}}
steps:
  - POST: "{{api.url}}/call"
    json: [&once {url: "{{bank.url}}/once", hold: twice, tag: none}, {url: "{{post.url}}/pause", hold: twice}, *once]
  - POST: "{{api.url}}/release-behind/twice"
    expect: {calls: [{service: bank, count: 1, within: 10m}]}
