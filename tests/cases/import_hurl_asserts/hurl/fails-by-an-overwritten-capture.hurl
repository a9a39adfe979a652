GET {{base}}/
HTTP 200
[Captures]
id: jsonpath "$.gone"
id: jsonpath "$.id"
