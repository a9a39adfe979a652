# The real dependencies alone, as another team would run them.
seamtest: 1
kind: Environment
name: dependencies
variables:
  program: "{{env.CARGO_TARGET_DIR | default: '../../target'}}/debug/examples/payments"

processes:
  fraud:
    build: cargo build --quiet --example payments
    command: ["{{program}}", fraud]
    port: "{{fraud_port | default: 18471}}"
    env: {PORT: "{{fraud.port}}"}
  ledger:
    command: ["{{program}}", ledger]
    port: "{{ledger_port | default: 18472}}"
    env: {PORT: "{{ledger.port}}"}
