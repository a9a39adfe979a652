seamtest: 1
kind: Steps
steps: [{use: first.yaml}]
