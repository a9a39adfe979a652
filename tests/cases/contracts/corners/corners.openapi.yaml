openapi: 3.1.0
paths:
  /users:
    post:
      parameters:
        - {name: filter, in: query, required: true, schema: {type: object}}
        - {name: page, in: query, schema: {type: integer}}
        - {name: X-Api-Key, in: header, schema: {type: integer}}
      requestBody:
        content:
          application/json:
            schema: {allOf: [{$ref: "#/components/schemas/User"}, {required: [id, name]}]}
  /audit:
    servers: [url: /admin]
    post: {}
components:
  schemas:
    User: {properties: {id: {readOnly: true}}}
