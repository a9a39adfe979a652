seamtest: 1
kind: Environment
processes:
  one: {build: &build touch built-$WHO, env: {WHO: one}, command: "true", ready: exit}
  two: {build: *build, env: {WHO: two}, command: "true", ready: exit}
---
seamtest: 1
name: errs-on-a-cleanup-that-never-ends
timeout: 1s
steps: [exec: ls built-one built-two]
cleanup: [exec: sleep 600]
