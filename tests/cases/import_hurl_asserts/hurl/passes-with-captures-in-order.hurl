GET {{base}}/
HTTP 200
[Captures]
id: jsonpath "$.count"

GET {{base}}/
HTTP 200
[Captures]
old: variable "id"
id: jsonpath "$.id"

GET {{base}}/{{old}}/{{id}}
HTTP 200
