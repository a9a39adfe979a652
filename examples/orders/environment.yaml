seamtest: 1
kind: Environment
name: orders
isolation: trace
variables:
  bugs: none
  venv: "{{env.PWD}}/target/orders"
  lamp: "lamp-{{seamtest.tag}}"
  order:
    reference: "{{seamtest.tag}}"
    email: "{{seamtest.tag}}@example.test"
    skus: ["{{lamp}}", "desk-{{seamtest.tag}}", "rug-{{seamtest.tag}}"]
processes:
  postgres:
    command: servers/postgres {{seamtest.temp_dir}} {{postgres.port}}
    ready: {log: ready to accept connections}
  redis:
    command: redis-server --bind 127.0.0.1 --port {{redis.port}} --save ''
  rabbitmq:
    command: servers/rabbitmq {{seamtest.temp_dir}} {{rabbitmq.port}} {{rabbitmq.epmd.port}} {{rabbitmq.cluster.port}}
    ports: [epmd, cluster]
    ready: {log: Server startup complete, timeout: 2m}
  api:
    build: python3 -m venv {{venv}} && {{venv}}/bin/pip install --quiet --requirement requirements.txt
    command: "{{venv}}/bin/flask --app api run --port {{api.port}}"
    after: [postgres, redis, rabbitmq]
    env: &settings
      DATABASE_URL: "{{db.url}}"
      REDIS_URL: "{{cache.url}}"
      AMQP_URL: "{{bus.url}}"
      SMTP_PORT: "{{mail.port}}"
      BANK_URL: "{{bank.url}}"
      BUGS: "{{bugs}}"
  worker:
    command: "{{venv}}/bin/python worker.py"
    after: api
    env: *settings
    ready: {log: the worker is ready}
services:
  db:
    protocol: postgres
    target: "postgres://shop:shop-password@{{postgres.address}}/postgres"
    attribution: content
    background: [{sql: {$regex: "^(UPDATE|DELETE FROM) outbox"}}] # the worker's own
  cache: {protocol: redis, target: "{{redis.address}}", attribution: content}
  bus: {protocol: amqp, target: "{{rabbitmq.address}}", attribution: content}
  mail: {protocol: smtp, attribution: content}
  bank:
    attribution: content
    repeatable: [] # no charge may come twice without its key
    fixtures:
      - {when: {POST: /charges}, then: {status: 201}}
before_each:
  - sql: INSERT INTO products SELECT name || '-' || $1, 19.99, 5 FROM unnest('{lamp,desk,rug}'::text[]) AS name
    params: ["{{seamtest.tag}}"]
