seamtest: 1
kind: Environment
settle: 1
setup: {exec: a}
processes:
  a: {url: "http://127.0.0.1:1", build: make, port: 1, ready: soon}
  b: {command: a, after: c, ready: {log: "("}}
services:
  c: {target: {tls: true}, attribution: never, tls: 1, fixtures: [{when: {GET: /, path: /}, background: 1}]}
