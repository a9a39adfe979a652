POST {{base}}/xml
<a><b/></a> # old -> new
HTTP 200
