seamtest: 1
kind: Environment
name: staging
variables: {place: staging}
---
seamtest: 1
kind: Environment
name: inner
default: true
variables: {place: inner}
