seamtest: 1
kind: Environment
processes: {api: {url: PUPPET_URL, openapi: corners.openapi.yaml}}
---
seamtest: 1
name: keeps-to-it
steps:
  - {POST: "{{api.url}}/users?role=admin", json: {name: Ada}}
  - POST: "{{api.url}}/admin/audit"
---
seamtest: 1
name: another-paths-server
steps: [POST: "{{api.url}}/admin/users"]
---
seamtest: 1
name: no-filter-and-a-short-key
steps: [{POST: "{{api.url}}/users?page=1", headers: {X-Api-Key: key123}}]
