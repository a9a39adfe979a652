seamtest: 1
nmae: slips
x-owner: free
timeout: soon
steps:
  - GET: http://127.0.0.1:1/
    expcet: {status: 200}
  - POST: http://127.0.0.1:1/
    json: {}
    text: both
    until: 1s
    expect:
      status: ok
      json: {id: {$regexp: a}, name: {$regex: "("}, kind: {$is: strnig}}
      paths: {"$.[": 1}
      calls:
        - {service: a, GET: path, count: -1, after: nobody}
  - name: nothing to do
  - GET: "{{unclosed"
    capture: {id: body.id}
    expect: {calls: []}
