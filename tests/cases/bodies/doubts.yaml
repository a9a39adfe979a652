seamtest: 1
name: fails-on-a-count-of-one-node-with-two-characters
fixtures: {api: [{when: {GET: /lines}, then: {text: "<a><line>12</line></a>"}}]}
steps: [{GET: "{{api.url}}/lines", expect: {xpath: {//line: {$len: 2}}}}]
---
seamtest: 1
name: fails-on-an-indented-text-under-a-negation
fixtures: {api: [{when: {GET: /state}, then: {text: "<state>\n  failed\n</state>"}}]}
steps: [{GET: "{{api.url}}/state", expect: {xpath: {/state: {$ne: failed}}}}]
---
seamtest: 1
name: fails-on-an-element-that-only-a-browser-adds
steps: [{GET: "{{api.url}}/page", expect: {xpath: {//body//input: {$exists: false}}}}]
---
seamtest: 1
name: fails-on-a-stream-of-other-text
fixtures: {api: [{when: {GET: /other}, then: {headers: {Content-Type: text/event-stream}, text: "Traceback\n"}}]}
steps: [{GET: "{{api.url}}/other", expect: {events: []}}]
---
seamtest: 1
name: fails-on-a-negation-when-the-last-event-is-unfinished
fixtures:
  api: [{when: {GET: /open}, then: {headers: {Content-Type: text/event-stream}, text: "data: a\n\nevent: error\ndata: b\n"}}]
steps: [{GET: "{{api.url}}/open", expect: {events: {$not: {$contains: {event: error}}}}}]
---
seamtest: 1
name: fails-on-errors-that-a-path-only-denies
steps: [{POST: "{{api.url}}/graphql", graphql: {query: "{ a }"}, expect: {paths: {"$.errors[1]": {$exists: false}}}}]
---
seamtest: 1
name: errs-on-a-zero-for-a-persisted-query
steps:
  - POST: "{{api.url}}/graphql"
    json: {extensions: {persistedQuery: {version: 1, sha256Hash: ab}}}
    expect: {calls: [{service: api, graphql: {operation: Pay}, count: 0}]}
---
seamtest: 1
name: passes-with-operators-on-parts-and-a-refused-stream
fixtures: {api: [{when: {POST: /form}, then: {status: 401}}]}
steps:
  - POST: "{{api.url}}/form"
    multipart: {title: Lamp, price: "12", photo: {text: a, filename: 'a"b.png'}}
    take: 1
    expect:
      status: 401
      calls: [{service: api, multipart: {title: {$regex: ^La}, price: {$len: 1}, photo: {filename: 'a"b.png'}}}]
