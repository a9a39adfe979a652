seamtest: 1
name: passes-on-a-stale-tag
steps:
  - {POST: "{{api.url}}/call", json: [{url: "{{queue.url}}/job", hold: stale}], expect: {calls: [{service: queue, count: 0}]}}
---
seamtest: 1
name: passes-with-the-call-that-came-in-its-time
steps:
  - {GET: "{{api.url}}/release/stale", expect: {calls: [{service: queue, count: 1}]}}
