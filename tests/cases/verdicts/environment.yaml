seamtest: 1
kind: Environment
processes:
  api: {url: PUPPET_URL}
services:
  bank:
    fixtures:
      - {when: {GET: /health}, then: {}, background: true}
      - {when: {path: /*}, then: {}}
