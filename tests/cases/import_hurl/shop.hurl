# Log in
POST {{base}}/login
[BasicAuth]
ann: pa55-of-ann
[Form]
remember: yes \# please
HTTP 200
Content-Type: application/json
[Captures]
token: jsonpath "$.token"
[Asserts]
cookie "visit" == "1"
cookie "visit[HttpOnly]" exists
variable "token" startsWith "t0"

POST {{base}}/orders
Authorization: Bearer {{token}}
[Options]
variable: size=2
{
  "size": {{size}},
  "label": "{{size}}"
}
HTTP 201
[Captures]
id: header "Location" regex /(\d+)$/

GET {{base}}/orders/{{id}}
[Options]
retry: 5
retry-interval: 100ms
HTTP 200
[Asserts]
jsonpath "$.state" == "paid"
jsonpath "$.lines" count == 2
jsonpath "$.lines[*].sku" includes "b"
jsonpath "$.coupon" not exists
duration < 20000

PUT {{base}}/bytes
hex,00ff;
HTTP *
base64,AP8=;
