seamtest: 1
kind: Environment
services:
  fraud: {fixtures: [{then: {status: fine}}, {then: {file: absent.json}}]}
  ledger: {proto: absent.proto}
