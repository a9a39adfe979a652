seamtest: 1
kind: Environment
processes:
  api: {command: "sleep 600 & echo $$ > pid; echo up; wait", ready: {log: up}}
---
seamtest: 1
name: errs-when-only-the-parent-dies
steps: [exec: "kill -9 $(cat pid); while kill -0 $(cat pid) 2>/dev/null; do :; done"]
