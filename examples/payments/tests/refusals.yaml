seamtest: 1
name: a-refused-payment-notifies-nobody
data: refusals.csv
steps:
  - POST: "{{api.url}}/payments"
    json: {account: "{{payer}}", amount: "{{amount | int}}"}
    expect:
      status: "{{status}}"
      json: {error: "{{error}}"}
      calls:
        - {service: notify, count: 0}
