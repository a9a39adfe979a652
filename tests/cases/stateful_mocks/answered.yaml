seamtest: 1
kind: Environment
services:
  shop: {fixtures: [{then: {forward: true, status: 200}}]}
