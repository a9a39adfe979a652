seamtest: 1
name: passes-with-the-matches-of-wiremock
steps:
  - {POST: "{{mock.url}}/filled", json: {items: [1]}, expect: {status: 200}}
  - {POST: "{{mock.url}}/filled", json: {items: 0}, expect: {status: 200}}
  - {POST: "{{mock.url}}/filled", json: {items: []}, expect: {status: 418}}
  - {POST: "{{mock.url}}/filled", json: {}, expect: {status: 418}}
  - {POST: "{{mock.url}}/slice", json: {items: [1]}, expect: {status: 200}}
  - {POST: "{{mock.url}}/slice", json: {items: []}, expect: {status: 418}}
  - {POST: "{{mock.url}}/any", json: {id: a}, expect: {status: 200}}
  - {POST: "{{mock.url}}/any", json: {id: null}, expect: {status: 418}}
  - {POST: "{{mock.url}}/absent", json: {id: null}, expect: {status: 200}}
  - {POST: "{{mock.url}}/absent", json: {id: a}, expect: {status: 418}}
  - {POST: "{{mock.url}}/admin", json: {user: {role: admin}}, expect: {status: 200}}
  - {POST: "{{mock.url}}/admin", json: {user: [{role: admin}]}, expect: {status: 200}}
  - {POST: "{{mock.url}}/admin", json: {user: {role: guest, boss: {role: admin}}}, expect: {status: 418}}
  - {POST: "{{mock.url}}/many", json: {a: 1, b: 1, c: 1, d: 1, e: 1, f: 1}, expect: {status: 200}}
  - {POST: "{{mock.url}}/many", json: [{a: 1, b: 1, c: 1}, {d: 1, e: 1, f: 1}], expect: {status: 200}}
  - {POST: "{{mock.url}}/many", json: {a: 1}, expect: {status: 418}}
  - {POST: "{{mock.url}}/body", text: a, expect: {status: 200}}
  - {POST: "{{mock.url}}/body", expect: {status: 418}}
  - {GET: "{{mock.url}}/word?q=a-1", expect: {status: 200}}
  - {HEAD: "{{mock.url}}/word?q=a", expect: {status: 200}}
  - {GET: "{{mock.url}}/word?q=%C3%A9", expect: {status: 418}}
  - {POST: "{{mock.url}}/echo", json: {id: 5}, expect: {json: {id: "5"}}}
  - {GET: "{{mock.url}}/two", expect: {text: text}}
