seamtest: 1
kind: Environment
processes:
  worker:
    command: >-
      echo ready; until [ -e {{seamtest.temp_dir}}/go ]; do sleep 0.2; done;
      bash -c 'printf "GET / HTTP/1.0\r\n\r\n" >"/dev/tcp/127.0.0.1/$0"' {{bank.port}}; exec sleep 600
    ready: {log: ready}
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
name: fails-on-a-forbidden-call-that-a-stop-would-have-prevented
variables: {invoice: 7}
steps:
  - {exec: "touch {{seamtest.temp_dir}}/go", expect: {calls: [{service: bank, count: 0, within: 3s}]}}
  - stop: worker
