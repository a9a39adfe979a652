seamtest: 1
name: passes-by-b3-and-amazon-headers
steps:
  - GET: "{{api.url}}/echo"
    capture:
      time: {from: json.headers.traceparent, regex: "^00-(.{8})"}
      rest: {from: json.headers.traceparent, regex: "^00-.{8}(.{24})"}
  - POST: "{{api.url}}/call"
    json:
      - {url: "{{bank.url}}/a", tag: none, headers: {b3: "{{time}}{{rest}}-00f067aa0ba902b7-1"}}
      - {url: "{{bank.url}}/b", tag: none, headers: {X-B3-TraceId: "{{time}}{{rest}}"}}
      - {url: "{{bank.url}}/c", tag: none, headers: {X-Amzn-Trace-Id: "Self=1-0-0; Root=1-{{time}}-{{rest}}"}}
    expect: {calls: [{service: bank, count: 3}]}
