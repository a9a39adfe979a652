seamtest: 1
name: passes-first
steps: [exec: "true"]
---
seamtest: 1
name: fails-every-time
retries: 1
steps: [exec: "false"]
---
seamtest: 1
name: comes-last
steps: [exec: "true"]
