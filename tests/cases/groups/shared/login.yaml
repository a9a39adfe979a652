seamtest: 1
kind: Steps
takes: [user]
variables: {role: member}
returns: [token, granted]
steps:
  - POST: "{{api.url}}/login"
    json: {user: "{{user}}", role: "{{role}}", realm: "{{realm}}"}
    capture: {token: {from: json.token, secret: true}, granted: json.role, inner: status}
