seamtest: 1
kind: Steps
steps: [{use: second.yaml}]
