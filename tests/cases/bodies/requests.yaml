seamtest: 1
name: passes-with-json-in-a-text-and-with-parts
steps:
  - {POST: "{{api.url}}/queue", form: {MessageBody: '{"kind": "paid", "order": 7}'}, expect: {status: 200}}
  - POST: "{{api.url}}/upload"
    multipart: {title: 7, meta: {json: {tags: [a]}}, photo: {text: png, filename: "a;b.png", type: image/png}}
    expect:
      json: {title: "7"}
      calls: [{service: api, multipart: {title: 7, meta: {json: {tags: [a]}}, other: {$exists: false}}, count: 1}]
---
seamtest: 1
name: fails-on-other-json-in-a-text
steps:
  - POST: "{{api.url}}/queue"
    form: {MessageBody: '{"kind": "failed"}'}
    expect: {calls: [{service: api, form: {MessageBody: {$json: {kind: paid}}}}]}
---
seamtest: 1
name: errs-when-the-text-is-not-json
steps:
  - POST: "{{api.url}}/queue"
    form: {MessageBody: paid}
    expect: {calls: [{service: api, form: {MessageBody: {$json: {kind: paid}}}, count: 0}]}
---
seamtest: 1
name: fails-on-another-part
steps:
  - POST: "{{api.url}}/queue"
    headers: {Content-Type: multipart/form-data; boundary=B}
    multipart: {photo: {text: gif, filename: a.gif}}
    expect: {calls: [{service: api, multipart: {photo: {filename: a.png}}}]}
---
seamtest: 1
name: errs-when-form-looks-for-a-part
steps:
  - POST: "{{api.url}}/queue"
    headers: {Content-Type: multipart/form-data; boundary=B}
    multipart: {title: lamp}
    expect: {calls: [{service: api, form: {title: lamp}, count: 0}]}
---
seamtest: 1
name: passes-with-graphql
variables: {odd: 'a") { secret } #'}
steps:
  - POST: "{{api.url}}/graphql"
    graphql: {query: "query Order($id: Int) { order(id: $id) { id } }", variables: {id: 7}}
    expect: {json: {data: {order: {id: 7}}}}
  - GET: "{{api.url}}/graphql"
    graphql: {query: "query Other { a } query Order { b }", operation: Order, variables: {id: 7}}
  - POST: "{{api.url}}/graphql"
    graphql: {query: '{ order(name: "{{odd}}") { id } }'}
    expect:
      json: {errors: [{message: no such order}]}
      calls: [{service: api, graphql: {operation: null, query: {$contains: 'a\") { secret } #")'}}}]
---
seamtest: 1
name: fails-on-errors-that-it-does-not-name
steps: [{POST: "{{api.url}}/graphql", graphql: {query: "{ order { id } }"}, expect: {json: {data: null}}}]
---
seamtest: 1
name: errs-on-a-value-that-would-change-the-query
variables: {id: "7) { secret } a(b: 1"}
steps: [{POST: "{{api.url}}/graphql", graphql: {query: "{ order(id: {{id}}) { id } }"}}]
