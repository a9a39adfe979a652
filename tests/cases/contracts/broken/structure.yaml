openapi: 3.1.0
paths:
  /a:
    get: {respones: {}, parameters: [{name: n}]}
  /b: {$ref: "#/paths/~1b"}
