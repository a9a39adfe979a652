seamtest: 1
kind: Environment
services:
  shop: {fixtures: [{then: {state: {cart: filled}, text: "{{state.crat}}"}}]}
---
seamtest: 1
fixtures:
  shop: [{when: {state: {crat: filled}}, then: {}}]
steps: [{GET: "{{shop.url}}/"}]
