seamtest: 1
kind: Environment
name: silent
processes:
  api: {command: sleep 600, ready: {log: listening, timeout: 50ms}}
---
seamtest: 1
kind: Environment
name: endless
processes:
  api: {command: sleep 600, ready: {exit: true, timeout: 50ms}}
---
seamtest: 1
kind: Environment
name: unhealthy
processes:
  api: {url: "{{web.url}}", ready: {GET: /health, timeout: 1s}}
services:
  web: {fixtures: [{then: {status: 503}, background: true}]}
---
seamtest: 1
kind: Environment
name: unconfirmed
processes:
  api: {command: sleep 600, ready: {command: exit 4, timeout: 1s}}
---
seamtest: 1
kind: Environment
name: no-grpc
processes:
  api: {command: sleep 600, ready: {grpc: true, timeout: 1s}}
---
seamtest: 1
kind: Environment
name: misplaced
processes:
  api: {command: sleep 600, cwd: absent}
---
seamtest: 1
kind: Environment
name: unstoppable
processes:
  api: {command: "true", ready: exit, stop: "false"}
