seamtest: 1
name: passes-by-repeating-until-it-holds
steps:
  - GET: "{{jobs.url}}/job"
    until: 1m
    expect: {json: {state: done}, calls: [{service: jobs, count: 1}]}
calls:
  - {service: jobs, count: 3}
---
seamtest: 1
name: passes-by-resending-when-allowed
steps:
  - {POST: "{{jobs.url}}/job", until: 1m, resend: true, expect: {json: {state: done}}}
---
seamtest: 1
name: passes-with-commands
variables: {odd: "it's $HOME; `id`"}
steps:
  - {exec: "printf %s {{odd}}", expect: {text: "{{odd}}"}}
  - {exec: [printf, "%s", "$HOME"], expect: {text: $HOME}}
  - {exec: cat, stdin: '{"n": 1}', expect: {json: {n: 1}}, capture: {n: json.n}}
  - {exec: "exit $CODE", env: {CODE: "{{n}}"}, expect: {code: 1}}
  - {exec: cat marker.txt, cwd: sub, expect: {text: "here\n"}}
---
seamtest: 1
name: passes-each-row-with-text-cells-and-its-own-sequence
data: rows.csv
steps:
  - GET: "{{jobs.url}}/job"
    expect: {json: {state: queued}}
  - exec: cat
    stdin: '{"code": "{{code}}", "n": {{quantity}}, "wanted": {{wanted}}}'
    expect: {json: {code: {$regex: ^00}, n: "{{quantity | int}}", wanted: "{{wanted | bool}}"}}
---
seamtest: 1
name: fails-at-a-step-and-still-cleans-up
steps:
  - {name: make a thing, POST: "{{jobs.url}}/things", capture: {thing: json.id}}
  - {exec: echo never, capture: {other: text}}
cleanup:
  - DELETE: "{{jobs.url}}/things/{{other}}"
  - DELETE: "{{jobs.url}}/things/{{thing}}"
---
seamtest: 1
name: fails-in-its-cleanup
steps:
  - exec: "true"
cleanup:
  - exec: echo it broke >&2; exit 4
  - exec: "true"
---
seamtest: 1
name: fails-when-until-runs-out
steps:
  - {exec: echo waiting, until: 30ms, expect: {text: "ready\n"}}
---
seamtest: 1
name: errs-on-a-body-too-large-to-match
steps:
  - {exec: "yes | head -c 17000000", expect: {text: {$not: {$contains: n}}}}
---
seamtest: 1
name: errs-on-a-program-that-is-not-there
steps:
  - exec: [no-such-program]
---
seamtest: 1
name: errs-when-the-whole-test-takes-too-long
timeout: 50ms
steps:
  - exec: sleep 600
