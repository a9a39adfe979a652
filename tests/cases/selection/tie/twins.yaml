seamtest: 1
name: twin
steps: [exec: "true"]
---
seamtest: 1
name: twin
steps: [exec: "true"]
