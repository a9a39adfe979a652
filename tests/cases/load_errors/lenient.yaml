seamtest: 1
owner: somebody
steps: [exec: "true"]
