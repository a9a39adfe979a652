seamtest: 1
kind: Environment
isolation: trace
secrets: {token: open-sesame}
processes:
  api: {url: PUPPET_URL}
services:
  bank: {fixtures: [then: {}], idempotency_key: json.reference}
  fraud:
    fixtures:
      - {when: {GET: /health}, then: {}, background: true}
      - {when: {POST: "/users/{name}/check"}, then: {}}
