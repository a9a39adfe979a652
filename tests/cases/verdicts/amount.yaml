seamtest: 1
name: passes-with-its-default
tags: [fast]
steps:
  - exec: "test {{amount | default: 1}} = 1"
