seamtest: 1
name: draft
steps: [exec: "true"]
