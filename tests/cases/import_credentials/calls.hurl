GET {{base}}/?api_key=sesame-10
X-Api-Key: sesame-11{{shard}}
[Cookies]
session: sesame-12
theme: dark
[BasicAuth]
sesame-13:
{"password": 918273645}
