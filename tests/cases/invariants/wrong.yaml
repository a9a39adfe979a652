seamtest: 1
steps:
  - calls: [{service: bank}]
invariants:
  - if: {repyl.status: 200}
    then: [exec: "true"]
