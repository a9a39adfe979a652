openapi: 3.0.3
info: {title: Shop, version: "1"}
servers: [{url: "https://shop.example/{base}", variables: {base: {default: v1}}}]
paths:
  /items:
    get:
      parameters:
        - {name: limit, in: query, required: true, schema: {type: integer, maximum: 50, exclusiveMaximum: true}}
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: integer, format: int32}}}
        - {name: X-Tenant, in: header, schema: {type: string, format: uuid}}
        - {name: price, in: query, style: deepObject, schema: {type: object, properties: {below: {type: number}}}}
      responses:
        200:
          description: Some.
          headers: {X-Total: {required: true, schema: {type: integer}}}
          content: {application/json: {schema: {type: array, items: {$ref: "parts/item.json"}}}}
    post:
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "parts/item.json"}}
          application/x-www-form-urlencoded: {schema: {$ref: "parts/item.json"}}
      responses: {201: {description: Made.}, 4XX: {$ref: "#/components/responses/Refusal"}}
  /items/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get:
      responses: {200: {description: One., content: {application/json: {schema: {$ref: "parts/item.json"}}}}}
    delete:
      responses: {204: {description: Gone.}}
  /items/newest:
    get:
      responses: {default: {description: Anything.}}
components:
  responses:
    Refusal: {description: No., content: {"text/*": {}}}
