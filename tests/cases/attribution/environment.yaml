seamtest: 1
kind: Environment
name: shared
processes:
  api: {url: PUPPET_URL}
services:
  bank:
    fixtures:
      - {when: {GET: /health}, then: {}, background: true}
      - {when: {GET: /pay}, then: {}}
      - {when: {GET: /other}, then: {}}
  queue:
    attribution: time
    fixtures: [{then: {}}]
  gateway:
    target: "{{api.url}}"
