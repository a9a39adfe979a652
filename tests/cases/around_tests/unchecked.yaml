seamtest: 1
kind: Environment
processes:
  worker: {command: "echo ready; exec sleep 600", ready: {log: ready}}
services: {bank: {fixtures: [{then: {}}]}}
variables: {plan: free}
after_each: [{exec: "test {{invoice}} = 7"}]
---
seamtest: 1
name: errs-when-after-each-lacks-its-variable
steps:
  - exec: "true"
  - {if: {plan: paid}, then: [{set: {invoice: 7}}]}
---
seamtest: 1
name: passes-after-its-stop-has-waited-out-a-within
steps:
  - {exec: "true", expect: {calls: [{service: bank, count: 0, within: 300ms}]}}
  - set: {earliest: "{{now | plus: 200ms}}"}
  - stop: worker
  - set: {stopped: "{{now}}", invoice: 7}
  - check: {stopped: {$gte: "{{earliest}}"}}
