seamtest: 1
steps:
  - GET: "{{bank.url}}/a"
    expect:
      x-frame-options: DENY
      headers: {x-a: {$regex: "\berror"}}
      paths:
        $[?search(@.a, '(b')]: []
      json:
        state:
          $not:
          $contains: error
        lines: {$jsonschema: {requird: [id]}}
