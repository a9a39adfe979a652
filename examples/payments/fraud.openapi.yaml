openapi: 3.1.0
info: {title: Fraud check, version: "1"}
paths:
  /check:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [account, amount]
              properties:
                account: {type: string}
                amount: {type: integer, minimum: 1}
      responses:
        "200":
          description: The verdict.
          content:
            application/json:
              schema: {type: object, required: [approved], properties: {approved: {type: boolean}}}
        "503": {description: Try again.}
