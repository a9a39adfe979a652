seamtest: 1
kind: TestSuite
selectors: {tags: [smoke]}
