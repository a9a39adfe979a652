seamtest: 1
name: passes-by-paging
steps:
  - set: {cursor: "", ids: []}
  - while: {cursor: {$ne: null}}
    max: 3
    do:
      - GET: "{{api.url}}/orders"
        query: {after: "{{cursor}}"}
        capture:
          ids: {from: "$.items[*].id", append: true}
          cursor: {from: json.next, default: null}
  - check: {ids: [1, 2, 3, 17]}
---
seamtest: 1
name: passes-with-an-item-that-hides-other-variables
variables: {path: "orders/{{id}}"}
steps:
  - each: [1, 2]
    as: id
    do:
      - {DELETE: "{{api.url}}/{{path | raw}}", expect: {calls: [{service: api, DELETE: "/orders/{{id}}", count: 1}]}}
  - check: {id: from-the-flag}
  - {each: [], as: id, allow_empty: true, do: [{todo: never}]}
---
seamtest: 1
name: passes-by-appending-only-the-last-send
steps:
  - {GET: "{{api.url}}/job", until: 5s, expect: {json: {state: done}}, capture: {seen: {from: json.state, append: true}}}
  - check: {seen: [done]}
---
seamtest: 1
name: fails-in-the-round-that-goes-wrong
steps:
  - set: {ids: [1, 2, 17, 3]}
  - each: "{{ids}}"
    as: id
    do: [{DELETE: "{{api.url}}/orders/{{id}}"}]
---
seamtest: 1
name: fails-on-an-empty-list
steps:
  - {GET: "{{api.url}}/orders?after=b", capture: {ids: {from: "$.items[*].id", append: true}}}
  - {each: "{{ids}}", as: id, do: [{DELETE: "{{api.url}}/orders/{{id}}"}]}
---
seamtest: 1
name: fails-when-max-runs-out
variables: {cursor: first}
steps:
  - while: {cursor: {$ne: null}}
    max: 12
    do: [{GET: "{{api.url}}/endless", capture: {cursor: {from: json.next, default: null}}}]
---
seamtest: 1
name: fails-when-a-misspelt-capture-would-take-its-default
steps:
  - {GET: "{{api.url}}/endless", capture: {cursor: {from: json.nxet, default: null}}}
---
seamtest: 1
name: fails-in-its-cleanup-which-runs-every-round
steps: [{check: {id: from-the-flag}}]
cleanup:
  - {each: [17, 1], as: id, do: [{DELETE: "{{api.url}}/orders/{{id}}"}]}
---
seamtest: 1
name: errs-when-a-variable-grows-without-end
variables: {deep: []}
steps:
  - {while: {deep: {$is: array}}, max: 1000, do: [{set: {deep: ["{{deep}}"]}}]}
