seamtest: 1
kind: Environment
variables: {once: "{{uuid}}"}
processes:
  web:
    build: echo built >> events
    command: echo web >> events; exec seamtest up ../server/http.yaml -V port=$PORT
    env: {PORT: "{{web.port}}"}
    ready: {GET: /health, timeout: 1m}
    after: [migration, worker]
  migration:
    command: echo migration >> events; printf %s {{once}} > once
    ready: exit
  worker:
    command: echo worker >> events; echo listening; trap 'echo worker stopped >> events; exit' TERM; sleep 600 & wait
    ready: {log: "^listen"}
    after: migration
  rpc:
    command: [seamtest, up, grpc.yaml, -V, "port={{rpc.grpc.port}}"]
    cwd: ../server
    ports: [grpc]
    ready: grpc
  plain:
    command: [seamtest, up, ../server/http.yaml, -V, "port={{plain.port}}"]
    port: PORT_1
  container:
    command: touch running
    ready: {command: test -e running}
    stop: rm running; echo container stopped >> events
setup:
  - {POST: "{{web.url}}/login", capture: {token: json.token}}
  - exec: echo setup >> events
teardown:
  - exec: echo teardown with {{token}} >> events
