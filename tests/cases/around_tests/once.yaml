seamtest: 1
kind: Environment
processes:
  once:
    command: mkdir {{seamtest.temp_dir}}/lock && echo ready && exec sleep 60
    ready: {log: ready}
---
seamtest: 1
name: errs-when-its-process-does-not-come-back
steps: [{stop: once}, {exec: "test -d {{seamtest.temp_dir}}/lock && echo {{seamtest.temp_dir}} > folder.txt"}]
---
seamtest: 1
name: skips-after-it
steps: [{exec: "true"}]
