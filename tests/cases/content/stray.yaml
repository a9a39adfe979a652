seamtest: 1
name: errs-on-a-call-that-is-no-background
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/jobs", method: POST, tag: none, json: {kind: st0123456789ab}}]
    expect: {calls: [], only: true}
