seamtest: 1
name: passes-with-what-setup-captured
steps:
  - {GET: "http://{{web.host}}:{{web.port}}/private", headers: {X-Token: "{{token}}"}}
  - {POST: "http://{{plain.address}}/login"}
  - {exec: cat once, expect: {text: "{{once}}"}}
  - exec: echo test >> events
