seamtest: 1
name: a-payment-debits-once-and-notifies
tags: [smoke]
variables:
  account: "acc-{{random}}"
steps:
  - POST: "{{api.url}}/payments"
    json: {account: "{{account}}", amount: 12500}
    expect:
      status: 201
      json: {status: completed, id: {$regex: "^pay-"}}
      calls:
        - {service: fraud, POST: /check, count: 1, name: checked}
        - {service: account, grpc: Debit, json: {amount: 12500}, count: 1, after: checked}
        - {service: notify, grpc: Send, json: {payment_id: "{{payment}}"}, count: 1, within: 2s}
    capture: {payment: json.id}
  - grpc: Ledger/GetBalance
    json: {account: "{{account}}"}
    expect: {json: {amount: 37500}}
  - GET: "{{api.url}}/payments/{{payment}}"
    until: 5s
    expect: {json: {status: settled}}
calls:
  - {service: notify, count: 1} # over all steps, and after them too
cleanup:
  - DELETE: "{{api.url}}/payments/{{payment}}"
