GET {{base}}/
[Options]
variable: start=A.
HTTP 200
[Asserts]
jsonpath "$.name" startsWith "{{start}}"
