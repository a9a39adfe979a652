seamtest: 1
kind: Environment
name: shop
isolation: trace
variables:
  venv: "{{env.PWD}}/target/opentelemetry"
processes:
  shop:
    build: python3 -m venv {{venv}} && {{venv}}/bin/pip install --quiet --requirement requirements.txt
    command: "{{venv}}/bin/opentelemetry-instrument {{venv}}/bin/flask --app shop run --port {{shop.port}}"
    env:
      PRICES_URL: "{{prices.url}}"
      AUDIT_URL: "{{audit.url}}"
      OTEL_TRACES_EXPORTER: none
      OTEL_METRICS_EXPORTER: none
      OTEL_LOGS_EXPORTER: none
services:
  prices: {} # each test brings its own fixture
  audit:
    fixtures:
      - when: {POST: /events}
        then: {status: 202}
