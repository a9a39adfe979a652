seamtest: 1
kind: Environment
services:
  data:
    fixtures:
      - when: {GET: /order}
        then:
          headers: {Content-Type: application/json, X-Count: 7, X-Tags: [a, b], X-Note: "one, two"}
          file: order.json
      - when: {GET: /words}
        then: {text: plain words}
