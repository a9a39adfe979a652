seamtest: 1
name: greets-by-name
steps:
  # This calls the mock itself. Once your service is in environment.yaml, call "{{api.url}}/..." instead.
  - GET: "{{greeter.url}}/greetings/Ada"
    expect:
      status: 200
      json: {text: "Hello, Ada"}
      calls:
        - {service: greeter, GET: /greetings/Ada, count: 1}
