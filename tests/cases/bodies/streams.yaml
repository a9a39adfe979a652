seamtest: 1
name: passes-by-taking-the-start-of-a-stream
steps:
  - GET: "{{api.url}}/feed"
    take: 2
    expect: {events: [{event: created, id: 1, json: {order: 7}}, {event: message, text: "two\nlines"}]}
    capture: {order: events.0.json.order}
  - {GET: "{{api.url}}/short", expect: {events: {$contains: {text: "[DONE]"}}, broken: false}}
  - {GET: "{{api.url}}/cut", expect: {broken: true, events: [{text: one}]}}
  - check: {order: 7}
---
seamtest: 1
name: fails-on-another-event
steps: [{GET: "{{api.url}}/feed", take: 1, expect: {events: [{json: {order: 8}}]}}]
---
seamtest: 1
name: fails-on-a-stream-that-ends-too-soon-and-whole
steps: [{GET: "{{api.url}}/short", take: 2, expect: {broken: true}}]
---
seamtest: 1
name: fails-on-a-body-that-is-no-stream
steps: [{GET: "{{api.url}}/page", expect: {events: {$not: {$contains: {event: error}}}}}]
---
seamtest: 1
name: errs-on-a-stream-that-breaks-unexpectedly
steps: [{GET: "{{api.url}}/cut"}]
---
seamtest: 1
name: errs-when-the-events-do-not-come
steps: [{GET: "{{api.url}}/feed", take: 3, timeout: 1s}]
