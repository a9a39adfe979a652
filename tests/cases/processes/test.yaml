seamtest: 1
name: first
steps: [exec: "true"]
---
seamtest: 1
name: second
steps: [exec: "true"]
