seamtest: 1
kind: Environment
processes:
  api: {url: PUPPET_URL}
services:
  shop:
    fixtures:
      - then:
          status: 201
          headers: {Location: /orders/42}
          json: {id: 1234567890123456789, trick: {$ne: 1}, text: "{{\"{{\"}}uuid}}", items: [{sku: a}, {sku: b}]}
