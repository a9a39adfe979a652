seamtest: 1
fixtures:
  orders: [{when: {grpc: Get}, then: {json: {state: LOST}}}]
steps:
  - {grpc: Get, json: {order: 1}, expect: {status: NotFond, json: {totl: {cents: 1}}}}
  - {GET: "{{orders.url}}", expect: {calls: [{service: orders, grpc: Lst}, {service: orders, GET: /}]}}
