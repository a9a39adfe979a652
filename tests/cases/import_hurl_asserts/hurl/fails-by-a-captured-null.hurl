GET {{base}}/
HTTP 200
[Captures]
note: jsonpath "$.note"
[Asserts]
variable "note" not exists
