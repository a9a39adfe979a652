seamtest: 1
name: fails-while-another-runs
steps: [exec: "cat begun; false"]
---
seamtest: 1
name: passes-since-it-had-begun
steps:
  - exec: echo > begun
  - {exec: "seamtest get testexecutions --limit 3 | grep -q 'failed.*while-another'", until: 1m}
---
seamtest: 1
name: skips-in-the-queue
steps: [exec: "true"]
