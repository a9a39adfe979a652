seamtest: 1
fixtures: {frud: [{then: {}}]}
steps:
  - {exec: touch sent, expect: {duration: fast, calls: [{service: fruad}, {service: fraud, grpc: Check}]}}
