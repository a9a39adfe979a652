# The same service with its dependencies replayed. To record them again, start `dependencies.yaml` with `seamtest up`.
seamtest: 1
kind: Environment
name: recorded
isolation: trace
variables:
  program: "{{env.CARGO_TARGET_DIR | default: '../../target'}}/debug/examples/payments"

processes:
  api:
    build: cargo build --quiet --example payments
    command: ["{{program}}", api]
    env:
      PORT: "{{api.port}}"
      FRAUD_URL: "{{fraud.url}}"
      LEDGER_URL: "{{account.url}}"
      NOTIFIER_URL: "{{notify.url}}"
    ready: {GET: /health}

services:
  fraud:
    target: "127.0.0.1:{{fraud_port | default: 18471}}"
    recording: recordings/fraud.yaml
    ignore: [json.account] # the tests make up their accounts
    openapi: fraud.openapi.yaml
  account:
    proto: ledger.proto
    target: "127.0.0.1:{{ledger_port | default: 18472}}"
    recording: recordings/account.yaml
    ignore: [json.account]
  notify:
    proto: notifier.proto
    fixtures:
      - when: {grpc: Send}
        then: {status: OK}
