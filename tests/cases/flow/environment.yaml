seamtest: 1
kind: Environment
services:
  api:
    fixtures:
      - {when: {GET: /orders, query: {after: ""}}, then: {json: {items: [{id: 1}, {id: 2}, {id: 3}], next: b}}}
      - {when: {GET: /orders, query: {after: b}}, then: {json: {items: [], next: c}}}
      - {when: {GET: /orders, query: {after: c}}, then: {json: {items: [{id: 17}]}}}
      - {when: {GET: /endless}, then: {json: {next: again}}}
      - {when: {GET: /job}, then: [{json: {state: queued}}, {json: {state: done}}]}
      - {when: {DELETE: /orders/17}, then: {status: 409}}
      - {when: {DELETE: /orders/*}, then: {status: 204}}
      - {when: {POST: /pay}, then: [{status: 201}, {status: 409}]}
  bank:
    fixtures: [{then: {}}]
