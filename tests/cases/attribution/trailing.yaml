seamtest: 1
name: fails-on-a-late-duplicate-of-an-earlier-step
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/pay", tag: trace}, {url: "{{bank.url}}/pay", tag: trace, hold: trailing}]
    expect: {calls: [{service: bank, count: 1, within: 3s}]}
  - GET: "{{api.url}}/echo"
---
seamtest: 1
name: fails-on-a-late-miss-of-its-first-attempt
retries: 1
steps:
  - exec: test -e tried && printf never || printf trailing
    capture: {key: text}
  - {POST: "{{api.url}}/call", json: [{url: "{{bank.url}}/pya", hold: "{{key}}"}]}
  - exec: test -e tried || { touch tried; exit 1; }
---
seamtest: 1
name: passes-after-releasing-them
steps:
  - GET: "{{api.url}}/release/trailing"
