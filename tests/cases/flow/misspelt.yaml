seamtest: 1
variables: {plan: trial}
steps:
  - {if: {plna: {$exists: true}}, then: [{exec: "false"}], else: [{exec: "true"}]}
  - {each: [1], as: item, do: [{exec: "echo {{item}}"}]}
  - exec: echo {{item}}
  - stop: api
  - receive: feed
  - {if: {item: {$exists: false}}, then: [{exec: "true"}]}
