seamtest: 1
steps: [{exec: "true"}]
