seamtest: 1
kind: TestSuite
name: smoke
selectors:
  tags: [smoke]
