seamtest: 1
name: errs-on-a-member-that-is-missing-further-down
variables: {user: {name: ann}}
steps: [{if: {user: {plan: trial}}, then: [{exec: "false"}], else: [{exec: "true"}]}]
---
seamtest: 1
name: errs-on-a-slip-under-exists
variables: {job: {errors: [full]}}
steps: [{check: {job.erros: {$exists: false}}}]
---
seamtest: 1
name: errs-on-a-member-of-a-text
variables: {job: '{"errors": ["full"]}'}
steps: [{check: {job.errors: {$exists: false}}}]
---
seamtest: 1
name: passes-when-it-asks-for-what-is-missing
variables: {job: {steps: [], parent: null}}
steps:
  - check: {job.errors: {$exists: false}, job.steps.0: {$exists: false}, job.parent.id: {$exists: false}}
  - {if: {job: {errors: {$exists: true}}}, then: [{exec: "false"}]}
---
seamtest: 1
name: fails-on-a-slip-after-a-wildcard
steps: [{GET: "{{api.url}}/orders?after=c", capture: {ids: {from: "$.items[*].ID", append: true}}}]
---
seamtest: 1
name: fails-on-a-slip-in-a-header
steps: [{GET: "{{api.url}}/endless", capture: {kind: {from: headers.Content-Typ, default: null}}}]
---
seamtest: 1
name: passes-with-a-declared-variable-that-follows-its-parts
variables: {page: "{{api.url}}/orders?after={{cursor}}", label: "n={{n}}"}
steps:
  - set: {cursor: "", n: 1}
  - {while: {cursor: {$ne: null}}, max: 3, do: [{GET: "{{page}}", capture: {cursor: {from: json.next, default: null}}}]}
  - check: {label: n=1}
  - set: {n: 2}
  - check: {label: n=2}
