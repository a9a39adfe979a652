GET {{base}}/cookies
Cookie: {{first}}
Cookie: {{second}}
[Options]
variable: first=a=1
variable: second=b=2
[Cookies]
c: 3
HTTP 200
