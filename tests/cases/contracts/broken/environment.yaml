seamtest: 1
kind: Environment
services:
  a: {openapi: references.yaml}
  b: {openapi: schema.yaml}
  c: {openapi: swagger.json}
  d: {openapi: structure.yaml}
  e: {openapi: "https://shop.example/openapi.json"}
  f: {openapi: missing.yaml}
