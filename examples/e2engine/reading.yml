kind: TestSuite
version: 1.0.0
name: reading
spec:
  selectors:
    tags: [reading]
