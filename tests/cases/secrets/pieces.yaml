seamtest: 1
name: shows-no-piece-of-a-secret
secrets:
  database: {password: leaf-of-a-map}
  key: "first line of a key\nsecond line of a key"
steps:
  - {exec: printf older-%s token, capture: &token {token: {from: text, secret: true}}}
  - {exec: printf newer-%s token, capture: *token}
  - exec: echo {{database.password}} older-token; echo {{key}} | tail -n 1; false
