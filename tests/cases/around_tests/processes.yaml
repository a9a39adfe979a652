seamtest: 1
kind: Environment
isolation: trace
processes:
  cache: {command: [seamtest, up, -q, -V, "port={{cache.port}}"], cwd: server}
services:
  proxy: {target: "{{cache.url}}"}
after_each: [{GET: "{{cache.url}}/"}]
---
seamtest: 1
name: passes-while-its-process-is-stopped
steps:
  - stop: cache
  - {GET: "{{proxy.url}}/", expect: {status: 502}}
cleanup: [{GET: "{{cache.url}}/"}]
---
seamtest: 1
name: passes-beside-it
steps: [{each: [1, 2, 3, 4, 5], as: round, do: [{GET: "{{cache.url}}/"}]}]
---
seamtest: 1
name: passes-after-a-crash-and-a-restart
steps:
  - {stop: cache, signal: KILL}
  - start: cache
  - {GET: "{{cache.url}}/", expect: {json: 1}}
  - {GET: "{{cache.url}}/", expect: {json: 2}}
  - restart: cache
  - {GET: "{{cache.url}}/", expect: {json: 1}}
---
seamtest: 1
name: fails-when-a-restart-loses-what-it-should-keep
steps:
  - restart: cache
  - GET: "{{cache.url}}/"
  - {restart: cache, signal: KILL}
  - {GET: "{{cache.url}}/", expect: {json: 2}}
