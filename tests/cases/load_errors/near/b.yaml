steps:
  - GET: http://127.0.0.1:1/
