seamtest: 1
name: errs-when-the-service-dies
steps: [exec: "kill -9 $(cat pid); sleep 600"]
---
seamtest: 1
name: skips-after-that
steps: [exec: "true"]
