seamtest: 1
name: passes-with-types-kept
variables: {off: false, n: 5, list: [1, {x: y}], text: "false", quoted: 'say "hi"'}
steps:
  - POST: "{{api.url}}/echo"
    json: ["{{off}}", "{{n}}", "{{list}}", "{{list.1.x}}", "n={{n}}", "{{text}}", "{{text | bool}}", "<{{quoted}}>"]
    expect: {json: {json: [false, 5, [1, {x: y}], y, n=5, "false", false, '<say "hi">']}}
---
seamtest: 1
name: passes-with-filters-and-built-ins
variables: {price: "1.50", word: Ada}
steps:
  - POST: "{{api.url}}/echo"
    json: ["{{price | number}}", "{{word | base64}}", "{{absent | default: 3}}", "{{env.GREETING}}", "{{uuid}}", "{{random}}", "{{now}}", "{{timestamp}}"]
    expect:
      json:
        json: [1.5, QWRh, 3, hello, {$len: 36}, {$regex: "^[0-9a-f]{6}$"}, {$regex: '^\d{4}-.*Z$'}, {$gt: 1700000000}]
---
seamtest: 1
name: passes-with-a-declared-variable-resolved-once
variables: {id: "{{uuid}}", key: "key-{{id}}"}
steps:
  - {POST: "{{api.url}}/echo", text: "{{key}}", expect: {json: {text: "key-{{id}}"}}}
---
seamtest: 1
name: passes-with-values-escaped-in-a-url
variables: {part: a/b?c}
steps:
  - {GET: "{{api.url}}/{{part}}/{{part | raw}}", expect: {json: {target: /a%2Fb%3Fc/a/b?c}}}
---
seamtest: 1
name: errs-on-an-undefined-variable
variables: {account: 1}
steps:
  - GET: "{{api.url}}/{{acount}}"
---
seamtest: 1
name: errs-on-a-cast-that-does-not-fit
variables: {n: many}
steps:
  - {POST: "{{api.url}}/echo", json: "{{n | int}}"}
---
seamtest: 1
name: errs-on-variables-that-need-each-other
variables: {x: "{{y}}", y: "{{x}}"}
steps:
  - GET: "{{api.url}}/{{x}}"
