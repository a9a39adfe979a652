# Recorded by seamtest. These are ordinary fixtures, and can be edited.
- when: {POST: /check, json: {amount: 12500}}
  then: {status: 200, json: {approved: true}}
  exact: true
- when: {POST: /check, json: {amount: 250000}}
  then: {status: 200, json: {approved: false}}
  exact: true
- when: {POST: /check, json: {amount: 700}}
  then: {status: 200, json: {approved: true}}
  exact: true
- when: {POST: /check, json: {amount: 90000}}
  then: {status: 200, json: {approved: true}}
  exact: true
