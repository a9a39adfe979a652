seamtest: 1
name: a-suspect-payment-touches-no-money
tags: [smoke]
steps:
  - POST: "{{api.url}}/payments"
    json: {account: acc-1, amount: 250000}
    expect:
      status: 402
      json: {error: suspected fraud}
      calls:
        - {service: fraud, POST: /check, count: 1}
      only: true
---
seamtest: 1
name: a-payment-survives-a-fraud-outage
fixtures:
  fraud:
    - when: {POST: /check}
      then: [{status: 503}, {json: {approved: true}}]
steps:
  - POST: "{{api.url}}/payments"
    json: {account: "acc-{{random}}", amount: 100}
    expect:
      status: 201
      calls:
        - {service: fraud, POST: /check, count: 2}
        - {service: account, grpc: Debit, count: 1}
