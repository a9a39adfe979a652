seamtest: 1
kind: Environment
services:
  api:
    fixtures:
      - when: {POST: /soap, xpath: {//s:Body/order/@id: 7}}
        then:
          headers: {Content-Type: text/xml}
          text: >-
            <s:Envelope xmlns:s="urn:soap" xmlns="urn:shop"><s:Body>
            <line sku="a">2</line><line sku="b">3</line><total>7.50</total></s:Body></s:Envelope>
      - {when: {GET: /page}, then: {headers: {Content-Type: text/html}, text: "<form><input name=csrf value=t-1><p>Hi"}}
      - {when: {GET: /entities}, then: {text: '<!DOCTYPE a [<!ENTITY b SYSTEM "environment.yaml">]><a>&b;</a>'}}
      - {when: {POST: /queue, form: {MessageBody: {$json: {kind: paid}}}}, then: {}}
      - {when: {POST: /queue}, then: {status: 202}}
      - when: {POST: /upload, multipart: {photo: {filename: "a;b.png", type: image/png}}}
        then: {json: {title: "{{request.multipart.title.text}}"}}
      - when: {graphql: {operation: Order, variables: {id: 7}}}
        then: {json: {data: {order: {id: "{{request.graphql.variables.id}}"}}}}
      - {when: {path: /graphql}, then: {json: {data: null, errors: [{message: no such order}]}}}
      - when: {GET: /feed}
        then:
          events:
            - {event: created, id: 1, json: {order: 7}}
            - {text: "two\nlines", delay: 1ms}
            - {text: never, delay: 1h}
      - {when: {GET: /short}, then: {events: [{text: "[DONE]"}]}}
      - {when: {GET: /cut}, then: {events: [{text: one}, {text: two}], fault: truncate}}
