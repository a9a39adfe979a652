POST {{base}}/xml
<a><b/></a>
  HTTP 201
  <done/>
