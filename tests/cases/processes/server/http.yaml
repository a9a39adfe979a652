# The processes of these cases are seamtest itself, serving this.
seamtest: 1
kind: Environment
services:
  web:
    address: "{{port}}"
    fixtures:
      - {when: {GET: /health}, then: [{status: 503}, {status: 200}]}
      - {when: {POST: /login}, then: {json: {token: t-1}}}
      - {when: {GET: /private, headers: {X-Token: t-1}}, then: {}}
