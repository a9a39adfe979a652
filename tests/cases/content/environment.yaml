seamtest: 1
kind: Environment
isolation: trace
processes:
  api: {url: PUPPET_URL}
services:
  bank:
    attribution: content
    background: [{GET: /health}, {POST: /jobs, json: {kind: poll}}]
    fixtures: [{then: {}}]
