# Every row answers the same path with its own price, at the same time.
seamtest: 1
name: a-quote-has-todays-price
data: items.csv
fixtures:
  prices:
    - when: {GET: /today}
      then: {json: {price: "{{price | int}}"}, delay: 50ms}
steps:
  - GET: "{{shop.url}}/quotes/{{item}}"
    expect:
      json: {item: "{{item}}", price: "{{price | int}}"}
      calls:
        - {service: prices, count: 1}
        - {service: audit, json: {quoted: "{{item}}"}, count: 1, within: 1s}
      only: true
