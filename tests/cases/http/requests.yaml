seamtest: 1
name: passes-with-query-headers-and-tags
steps:
  - GET: "{{echo.url}}/echo?first=1"
    query: {tag: [a, b c], code: 007}
    headers: {X-Many: [one, two]}
    expect:
      json:
        target: /echo?first=1&tag=a&tag=b+c&code=007
        headers:
          x-many: one | two
          x-tenant: north
          e2engine-test-execution-id: {$regex: "^[0-9a-f]{64}$"}
          traceparent: {$regex: "^00-[0-9a-f]{32}-[0-9a-f]{16}-01$"}
---
seamtest: 1
name: passes-with-each-kind-of-body
steps:
  - POST: "{{echo.url}}/echo"
    json: {id: 1234567890123456789, price: 1.50}
    expect: {json: {text: '{"id":1234567890123456789,"price":1.50}', headers: {content-type: application/json}}}
  - PUT: "{{echo.url}}/echo"
    text: some words
    expect: {json: {method: PUT, text: some words}}
  - PATCH: "{{echo.url}}/echo"
    form: {name: A & B, n: [1, 2]}
    expect: {json: {text: name=A+%26+B&n=1&n=2, headers: {content-type: application/x-www-form-urlencoded}}}
  - method: PROPFIND
    url: "{{echo.url}}/echo"
    file: note.txt
    expect: {json: {method: PROPFIND, text: "from a file {{\"{{\"}}not expanded}}\n", headers: {content-type: text/plain}}}
  - POST: "{{echo.url}}/echo"
    multipart:
      title: Atlas
      upload: {file: note.txt}
      facts: {json: {pages: 3}, filename: facts.json, type: application/x-facts}
    expect:
      json:
        headers: {content-type: {$regex: "^multipart/form-data; boundary="}}
        text: {$regex: '(?s)name="title"\r\n\r\nAtlas.*filename="note.txt".*from a file.*facts.json.*application/x-facts.*"pages":3'}
---
seamtest: 1
name: passes-with-auth
steps:
  - GET: "{{echo.url}}/echo"
    auth: {basic: {user: ada, password: "p:w"}}
    expect: {json: {headers: {authorization: Basic YWRhOnA6dw==}}}
  - GET: "{{echo.url}}/echo"
    auth: {bearer: abc}
    expect: {json: {headers: {authorization: Bearer abc}}}
---
seamtest: 1
name: passes-over-http2-by-prior-knowledge
steps:
  - {GET: "{{echo.url}}/echo", http2: true, expect: {json: {version: HTTP/2.0}}}
---
seamtest: 1
name: passes-with-redirects-as-the-rfc-has-them
steps:
  - POST: "{{site.url}}/to/303?place={{echo.url}}/echo"
    json: {a: 1}
    expect: {json: {method: GET, text: "", headers: {content-type: {$exists: false}}}}
  - POST: "{{site.url}}/to/307?place={{echo.url}}/echo"
    json: {a: 1}
    expect: {json: {method: POST, json: {a: 1}}}
  - PUT: "{{site.url}}/to/308?place={{echo.url}}/echo"
    text: kept
    expect: {json: {method: PUT, text: kept}}
  - GET: "{{site.url}}/to/302?place=/elsewhere"
    redirects: false
    expect: {status: 302, headers: {Location: /elsewhere}}
---
seamtest: 1
name: passes-credentials-only-within-the-origin
steps:
  - GET: "{{site.url}}/to/302?place=/whoami"
    auth: {bearer: abc}
    expect: {json: {key: Bearer abc}}
  - GET: "{{site.url}}/to/302?place={{echo.url}}/echo"
    auth: {bearer: abc}
    expect: {json: {headers: {authorization: {$exists: false}}}}
---
seamtest: 1
name: passes-cookies-to-the-host-that-set-them
steps:
  - GET: "{{site.url}}/login?place=http://localhost:{{echo.port}}/echo"
    expect: {json: {headers: {cookie: {$exists: false}}}}
  - {GET: "{{site.url}}/whoami", expect: {json: {cookie: session=abc}}}
---
seamtest: 1
name: passes-with-a-cookie-jar-of-its-own
steps:
  - {GET: "{{site.url}}/whoami", expect: {json: {cookie: none}}}
---
seamtest: 1
name: passes-at-the-headers-of-a-head-answer
steps:
  - {HEAD: "{{site.url}}/sized", expect: {headers: {Content-Length: 12}, text: ""}}
---
seamtest: 1
name: passes-json-as-utf8-without-a-charset
steps:
  - {GET: "{{site.url}}/greeting", expect: {json: {word: привет 你好}}}
---
seamtest: 1
name: passes-with-an-expected-404
steps:
  - {GET: "{{site.url}}/gone", expect: {status: 404}}
---
seamtest: 1
name: fails-on-an-unexpected-404
steps:
  - GET: "{{site.url}}/gone"
---
seamtest: 1
name: errs-on-a-redirect-loop
steps:
  - {GET: "{{site.url}}/loop", redirects: 2}
---
seamtest: 1
name: errs-on-a-refused-connection
steps:
  - GET: http://127.0.0.1:1/
---
seamtest: 1
name: errs-on-a-header-with-a-line-break
steps:
  - {GET: "{{echo.url}}/echo", headers: {X-Bad: "a\r\nInjected: 1"}}
