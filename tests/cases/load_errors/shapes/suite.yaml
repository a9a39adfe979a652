seamtest: 1
kind: TestSuite
ordered: true
