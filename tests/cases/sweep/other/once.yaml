seamtest: 1
name: calls only once
steps:
  - exec: "test -e {{mark}} && echo '[]' || { touch {{mark}}; echo '[{\"url\": \"{{bank.url}}\"}]'; }"
    capture: {calls: json}
  - {POST: "{{api.url}}/call", json: "{{calls}}"}
