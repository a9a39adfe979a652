seamtest: 1
name: passes-on-its-own-copy
data: two.csv
steps:
  - GET: "{{api.url}}/meet/copies/2"
  - POST: "{{api.url}}/call"
    json: [{url: "{{bank.url}}/pay", tag: none}]
    expect: {calls: [{service: bank, count: 1}]}
  - GET: "{{api.url}}/meet/copies/2"
  - exec: touch copy-{{instance}}
