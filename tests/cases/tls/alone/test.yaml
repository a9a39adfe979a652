seamtest: 1
name: from-outside
steps:
  - GET: "{{url}}"
    tls: {ca: "{{ca}}"}
  - GET: "{{url}}"
    tls: {insecure: true}
  - GET: "{{url}}"
