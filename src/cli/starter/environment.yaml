seamtest: 1
kind: Environment
name: local

# Your service goes here. seamtest starts it, waits until it is ready, and stops it after the run.
# processes:
#   api:
#     command: ./my-service
#     env: {PORT: "{{api.port}}", GREETER_URL: "{{greeter.url}}"}
#     ready: {GET: /health}

# The dependencies of your service. Each gets a free port, and every call to it is recorded.
services:
  greeter:
    fixtures:
      - when: {GET: "/greetings/{name}"}
        then: {json: {text: "Hello, {{request.path.name}}"}}
