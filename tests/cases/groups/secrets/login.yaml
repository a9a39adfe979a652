seamtest: 1
kind: Steps
secrets: {password: declared-in-group}
steps: [{exec: "test -n {{password}}"}]
