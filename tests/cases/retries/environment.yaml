seamtest: 1
kind: Environment
services:
  bank: {fixtures: [{then: {}}]}
