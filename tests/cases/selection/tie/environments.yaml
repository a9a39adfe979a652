seamtest: 1
kind: Environment
name: one
---
seamtest: 1
kind: Environment
name: two
