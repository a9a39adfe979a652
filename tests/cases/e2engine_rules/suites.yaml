kind: TestSuite
version: one
name: ab
description: x
spec:
  selectors: {}
---
kind: TestSuite
version: 1.0.0
name: repeats
spec:
  selectors: {ids: [a, a], names: [b, b, ""], tags: [c, c]}
