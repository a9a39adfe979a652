GET {{base}}/
[Options]
variable: start=An
HTTP 200
[Asserts]
jsonpath "$.name" startsWith "{{start}}"
jsonpath "$.name" not endsWith "{{start}}"
