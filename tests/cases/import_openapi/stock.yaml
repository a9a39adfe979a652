openapi: 3.0.3
info: {title: Stock, version: "1"}
servers: [{url: "https://stock.test/v1"}]
paths:
  /items/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      responses:
        "404": {description: none}
        "200":
          description: the item
          headers: {X-Left: {required: true, schema: {type: integer, minimum: 5}}}
          content: {application/json: {schema: {$ref: "item.yaml"}}}
    delete: {responses: {"204": {description: gone}}}
  /items/new:
    get:
      responses:
        "200":
          description: its first example does not fit
          content:
            application/json:
              schema: {type: array, items: {type: string}}
              examples: {wrong: {value: [1]}, right: {value: ["{{lamp}}"]}}
  /never:
    get:
      responses:
        "200": {description: nothing fits, content: {application/json: {schema: {type: string, minLength: 3, maxLength: 2}}}}
