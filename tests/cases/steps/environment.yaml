seamtest: 1
kind: Environment
services:
  jobs:
    fixtures:
      - when: {path: /job}
        then: [{json: {state: queued}}, {status: 500}, {json: {state: done}}]
      - {when: {GET: /stuck}, then: {fault: hang}}
      - {when: {POST: /things}, then: {status: 500, json: {id: 7}}}
      - {when: {DELETE: /things/*}, then: {status: 204}}
