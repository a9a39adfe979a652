seamtest: 1
name: passes-each-kind-of-capture-on
steps:
  - GET: "{{shop.url}}/"
    capture:
      code: status
      id: json.id
      second: json.items.1.sku
      all: $.items[*].sku
      order: {from: headers.location, regex: '/(\d+)$'}
      word: {from: text, regex: "i.ems"}
      literal: json.text
  - POST: "{{api.url}}/echo"
    json: ["{{code}}", "{{id}}", "{{second}}", "{{all}}", "{{order}}", "{{word}}", "{{literal}}"]
    expect: {json: {text: '[201,1234567890123456789,"b",["a","b"],"42","items","{{"{{"}}uuid}}"]'}}
---
seamtest: 1
name: passes-what-it-captured-from-a-call
steps:
  - POST: "{{api.url}}/call"
    json: [{url: "{{shop.url}}/hooks/7?key=k1", method: POST, json: {callback: /done}}]
    expect:
      calls:
        - service: shop
          POST: /hooks/{number}
          capture: {back: request.json.callback, key: request.query.key, number: request.path.number, place: response.headers.Location}
  - GET: "{{api.url}}{{back | raw}}?key={{key}}&n={{number}}&place={{place}}"
    expect: {json: {target: "/done?key=k1&n=7&place=%2Forders%2F42"}}
---
seamtest: 1
name: fails-since-a-captured-value-is-never-an-operator
steps:
  - {GET: "{{shop.url}}/", capture: {trick: json.trick}}
  - {GET: "{{shop.url}}/", expect: {json: {id: "{{trick}}"}}}
---
seamtest: 1
name: fails-when-a-capture-finds-nothing
steps:
  - GET: "{{shop.url}}/"
    capture:
      a: json.absent
      b: $.items[?@.sku == 'z']
      c: {from: headers.location, regex: ^x}
