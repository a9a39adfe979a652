seamtest: 1
kind: Environment
