seamtest: 1
kind: Environment
name: dies
processes:
  api: {command: "echo no database; exit 7"}
---
seamtest: 1
kind: Environment
name: never-ready
processes:
  api: {command: sleep 600, ready: {timeout: 50ms}}
---
seamtest: 1
kind: Environment
name: does-not-build
processes:
  api: {build: "echo missing semicolon >&2; exit 2", command: touch started}
---
seamtest: 1
kind: Environment
name: occupied
processes:
  api: {command: sleep 600, url: "{{taken.url}}"}
services:
  taken: {}
---
seamtest: 1
kind: Environment
name: bad-setup
setup: [exec: "false"]
teardown: [exec: touch torn-down]
---
seamtest: 1
kind: Environment
name: misses-at-start
processes:
  api: {command: "seamtest run caller.yml --env plain -q -V url={{config.url}}; true", ready: exit}
services:
  config: {}
teardown: [exec: "exit 5"]
---
seamtest: 1
kind: Environment
name: plain
---
seamtest: 1
kind: Environment
name: crashes
processes:
  api: {command: "echo $$ > pid; echo about to crash; exec sleep 600", ready: {log: crash}}
