seamtest: 1
name: fails-to-show-the-urls
steps:
  - exec: echo {{db.url}} {{replica.url}} {{cache.url}} {{mail.url}} {{bus.url}}; false
---
seamtest: 1
name: errs-without-a-server
steps:
  - {sql: SELECT $1, params: [1], service: db}
