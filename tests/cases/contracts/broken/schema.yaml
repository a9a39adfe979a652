openapi: 3.1.0
paths:
  /a:
    get:
      parameters:
        - name: n
          in: query
          schema:
            type: int
