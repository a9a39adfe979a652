seamtest: 1
kind: Environment
name: payments
default: true
isolation: trace # the service passes `traceparent` on, so --jobs is safe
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
      BUG: "{{bug | default: 'none'}}" # try -V bug=skip-debit or -V bug=notify-twice
    ready: {GET: /health}
    after: [ledger]
  ledger:
    command: ["{{program}}", ledger]
    env: {PORT: "{{ledger.port}}"}

services:
  fraud: # HTTP, mocked
    fixtures:
      - when: {POST: /check, json: {amount: {$gt: 100000}}}
        then: {json: {approved: false}}
      - when: {POST: /check}
        then: {json: {approved: true}}
  account: # gRPC, real: calls are recorded and passed on
    proto: ledger.proto
    target: "{{ledger.address}}"
  notify: # gRPC, mocked
    proto: notifier.proto
    fixtures:
      - when: {grpc: Send}
        then: {status: OK}
