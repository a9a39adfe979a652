seamtest: 1
name: passes-with-xml-and-html
steps:
  - POST: "{{api.url}}/soap"
    text: '<s:Envelope xmlns:s="urn:soap"><s:Body><order id="7"/></s:Body></s:Envelope>'
    expect:
      xpath:
        //line/@sku: [a, b]
        //total: 7.50
        sum(//line): {$gt: 4}
        //s:Fault: {$exists: false}
      calls: [{service: api, xpath: {//order/@id: 7}, capture: {id: {xpath: //order/@id}}}]
    capture: {skus: {xpath: //line/@sku, append: true}}
  - {GET: "{{api.url}}/page", capture: {csrf: {xpath: "//input[@name='csrf']/@value"}}, expect: {xpath: {//form/p: Hi}}}
  - check: {id: "7", skus: [a, b], csrf: t-1}
---
seamtest: 1
name: fails-on-other-values-and-on-a-name-without-its-prefix
steps:
  - POST: "{{api.url}}/soap"
    text: '<s:Envelope xmlns:s="urn:soap"><s:Body><order id="7"/></s:Body></s:Envelope>'
    expect: {xpath: {"//line[2]": 4, //Body: {$exists: false}, count(//lnie): 0}}
---
seamtest: 1
name: fails-on-a-body-that-is-not-xml
steps: [{exec: "echo {}", expect: {xpath: {//error: {$exists: false}}}}]
---
seamtest: 1
name: errs-on-entities
steps: [{GET: "{{api.url}}/entities", expect: {xpath: {/a: {$ne: secret}}}}]
