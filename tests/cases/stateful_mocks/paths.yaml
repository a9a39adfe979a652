seamtest: 1
kind: Environment
services:
  api:
    fixtures:
      - {when: {path: {$in: [/refunds/*, orders]}}, then: {}}
      - {when: {path: {$not: {$regex: ^health}}}, then: {}}
