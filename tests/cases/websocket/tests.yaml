seamtest: 1
kind: Environment
services:
  proxy: {target: PUPPET_URL}
  plain: {fixtures: [{then: {status: 401}}]}
  liar: {fixtures: [{then: {status: 200}}]}
---
seamtest: 1
name: passes-through-a-proxy-and-past-other-messages
steps:
  - {websocket: "ws://{{proxy.address}}/socket", as: feed, headers: {X-User: ann}}
  - {receive: feed, expect: {json: {hello: ann}}}
  - {send: feed, text: not json}
  - {send: feed, json: {type: changed}}
  - {send: feed, json: {type: created, id: 7}}
  - {send: feed, base64: /wA=}
  - {receive: feed, until: 5s, expect: {json: {type: created}}, capture: {ids: {from: json.id, append: true}}}
  - {receive: feed, expect: {base64: /wA=}}
  - check: {ids: [7]}
  - {websocket: "{{plain.url}}/socket", as: refused, expect: {status: 401}}
cleanup: [{send: feed, text: still open}]
---
seamtest: 1
name: fails-when-the-next-message-is-another
steps:
  - {websocket: PUPPET_URL/socket, as: feed}
  - {send: feed, json: {type: created}}
  - {receive: feed, expect: {json: {type: created}}}
---
seamtest: 1
name: fails-when-the-server-closes-before-one-matches
steps:
  - {websocket: PUPPET_URL/socket, as: feed}
  - {send: feed, text: close}
  - {receive: feed, until: 5s, expect: {json: {type: created}}}
---
seamtest: 1
name: fails-when-the-server-does-not-switch
steps: [{websocket: "{{liar.url}}/socket", as: feed}]
---
seamtest: 1
name: errs-when-no-message-comes
steps:
  - {websocket: PUPPET_URL/socket, as: feed}
  - {receive: feed}
  - {receive: feed, until: 20ms}
