seamtest: 1
name: works-the-second-time
steps:
  - GET: "{{bank.url}}/"
  - exec: test -e tried || { touch tried; exit 1; }
calls:
  - {service: bank, count: 1}
