seamtest: 1
name: passes-each-inline-row-on-its-branch
data: [{plan: trial, price: 0}, {plan: pro, price: 9, coupon: a}]
steps:
  - if: {plan: trial}
    then: [{set: {due: 0}}]
    else: [{set: {base: 10, due: "{{base | minus: 1}}"}}]
  - {if: {coupon: {$exists: true}}, then: [{check: {plan: pro}}]}
  - check: {due: "{{price}}"}
---
seamtest: 1
name: fails-a-check-in-a-branch
variables: {user: {plan: trial, seats: [1, 2]}}
steps:
  - if: {user.plan: trial}
    then: [{check: {user: {seats: {$len: 1}}}}]
---
seamtest: 1
name: errs-on-a-condition-of-another-type
variables: {seats: "5"}
steps:
  - {if: {seats: {$gt: 3}}, then: [{exec: "true"}], else: [{exec: "true"}]}
---
seamtest: 1
name: errs-on-a-misspelt-member
variables: {user: {plan: trial}}
steps:
  - {if: {user.plna: trial}, then: [{exec: "false"}], else: [{exec: "true"}]}
---
seamtest: 1
name: errs-when-no-check-ran
variables: {plan: pro}
steps:
  - {if: {plan: trial}, then: [{exec: "true"}]}
  - {while: {plan: trial}, max: 1, do: [{exec: "true"}]}
cleanup: [{exec: "true"}]
---
seamtest: 1
name: errs-with-work-left-to-do
steps:
  - exec: "true"
  - todo: check the signature
