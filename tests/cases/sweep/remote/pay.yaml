seamtest: 1
kind: Environment
services:
  bank: {target: "https://bank.example.test"}
---
seamtest: 1
steps: [exec: "true"]
