seamtest: 1
name: passes-with-inputs-outputs-and-shared-cookies
variables: {realm: not-seen-by-the-group, inner: own}
steps:
  - {use: ../shared/login.yaml, with: {user: ann, role: admin}, as: ann}
  - {use: ../shared/login.yaml, with: {user: bob}}
  - check: {ann.granted: admin, granted: member, inner: own, user: from-the-flag}
  - GET: "{{api.url}}/me"
    query: {token: "{{ann.token}}"}
calls: [{service: api, POST: /login, count: 2}]
---
seamtest: 1
name: fails-with-each-use-that-led-there
steps:
  - {use: ../shared/everyone.yaml, with: {users: [ann, eve]}}
---
seamtest: 1
name: fails-without-showing-a-secret-that-was-returned
steps:
  - {use: ../shared/login.yaml, with: {user: bob}, as: bob}
  - check: {bob.token: other}
