seamtest: 1
steps:
  - GET: {{api.url}}/a
