seamtest: 1
kind: environment
isolation: parallel
processes:
  api: {command: a, after: db}
  db: {command: b, after: api}
  bare: {ready: exit}
services:
  api:
    fixtures:
      - {when: {GET: /a}, then: []}
      - {when: {GET: /b}, then: {fault: explode, text: "{{request.body}}"}}
  bad.name: {proto: reflection}
