seamtest: 1
fixtures:
  db: {when: {committed: true}, then: {error: 40001}}
steps:
  - sql: SELECT * FROM orders WHERE id = '{{order}}'
  - redis: GET key
  - publish: {}
  - {sql: SELECT 2, rows: []}
  - sql: SELECT 2
    expect:
      rows: {state: paid}
      calls:
        - {service: cache, redis: DEL key}
        - {service: mail, mail: {to: ann@example.test, subjet: a, attachments: [{name: a}]}}
        - {service: bus, settled: {as: nack}}
---
seamtest: 1
kind: Environment
services:
  db: {protocol: postgresql}
  cache: {protocol: redis, recording: a.yaml}
  bank: {background: true}
