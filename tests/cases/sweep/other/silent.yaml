seamtest: 1
steps: [GET: "{{bank.url}}/own"]
