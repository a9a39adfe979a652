kind: TestSuite
version: 1.0.0
name: unknown-tag
spec:
  selectors: {tags: [nowhere]}
