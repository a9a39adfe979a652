seamtest: 1
steps:
  - {while: {a: 1}, do: [{exec: "true"}]}
  - {whlie: {a: 1}}
  - {if: {}, then: []}
  - {if: {a: 1}, GET: "http://localhost/"}
  - {check: {a: {$in: []}}}
  - {check: {$not: {a: 1}}}
  - {each: ids, as: id, do: [{exec: "true"}]}
  - {together: [{exec: "true", until: 1s}]}
  - together: [{exec: "true", expect: {only: true}}, {set: {a: 1}}]
  - {start: api, signal: KILL}
data: []
