seamtest: 1
kind: Environment
services:
  bank:
    fixtures:
      - {when: {POST: /charges}, then: [{status: 503}, {fault: lost}, {json: {id: 7}}]}
