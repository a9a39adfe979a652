seamtest: 1
name: passes-with-warnings
data: rows.json
variables: {amount: 1}
steps:
  - POST: "{{bank.url}}/refund?amount={{amount}}"
    json:
      expect: {status: 500}
    expect:
      calls:
        - {service: bank, POST: /refunds, count: 0}
        - {service: bank, GET: /health, count: 0}
        - {service: bank, PUT: /a, json: {a:1}, count: 0}
  - exec: |
      false
      true
