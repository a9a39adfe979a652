seamtest: 1
name: fails-before-its-group-has-run
steps:
  - {exec: "echo declared-in-group GIVEN-AS-AN-INPUT", expect: {text: other}}
  - {use: login.yaml, with: {password: given-as-an-input}}
