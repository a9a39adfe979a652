seamtest: 1
kind: TestSuite
include: [amount.yaml]
variables: {amount: 2}
