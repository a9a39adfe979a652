seamtest: 1
fixtures:
  db:
    - {then: {error: deadlock}}
    - {then: {json: []}}
    - {then: {fault: truncate}}
  mail: {then: {error: 250}}
  bank: {then: {error: 500}}
steps:
  - sql: SELECT 2
  - {sql: DELETE FROM a, service: db, until: 1s}
  - {redis: [INCR, a], service: db}
  - exec: "true"
    expect:
      calls:
        - {service: db, sql: {$regex: ROLLBACK}, count: 0}
        - {service: db, sql: SELECT 1}
        - {service: db, sql: "DELETE FROM a; DELETE FROM b"}
        - {service: db, error: unique_violation, count: 0}
        - {service: db, json: {a: 1}}
        - {service: cache, redis: [multi], count: 0}
        - {service: cache, GET: /key}
        - {service: bank, sql: SELECT 2, count: 0}
