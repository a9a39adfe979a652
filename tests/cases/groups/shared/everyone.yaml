seamtest: 1
kind: Steps
takes: [users]
steps:
  - each: "{{users}}"
    as: name
    do: [{use: login.yaml, with: {user: "{{name}}"}}]
