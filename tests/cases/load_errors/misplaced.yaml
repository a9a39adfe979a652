seamtest: 1
steps:
  - GET: /health
    expect:
      paths: {"$.items[?@.id == '{{id}}']": {$len: 0}}
    json: {state: paid}
    calls: []
---
seamtest: 1
services: {}
