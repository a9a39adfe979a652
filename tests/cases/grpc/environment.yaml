seamtest: 1
kind: Environment
isolation: trace
services:
  orders:
    proto: {files: [protos/shop.proto], import_paths: [protos]}
    fixtures:
      - when: {grpc: Echo}
        then: {json: "{{request.json}}", headers: {x-seen: "{{request.headers.x-many | default: 'none'}}"}, trailers: {x-end: [a, b], x-raw-bin: AP8}}
      - when: {grpc: Get, json: {order_id: 404}}
        then:
          status: NOT_FOUND
          text: no such order, 100% sure ✓
          details: [{"@type": type.googleapis.com/google.rpc.ErrorInfo, reason: GONE}]
      - {when: {grpc: Get, json: {order_id: 408}}, then: {fault: hang}}
      - {when: {grpc: Get, json: {state: NEW, discount: {$exists: false}}}, then: {json: {guest: unset}}}
      - {when: {grpc: Get, json: {discount: 0}}, then: {json: {guest: zero}}}
      - {when: {grpc: List, json: {order_id: 1}}, then: {messages: [{order_id: 1}], status: Aborted}}
      - {when: {grpc: List}, then: {messages: [{order_id: 1}, {order_id: 2}]}}
      - {when: {grpc: Import, messages: {$len: 2}}, then: {json: {order_id: "{{request.messages.1.order_id}}"}}}
      - {when: {grpc: Chat, json: {state: PAID}}, then: {messages: [{guest: thanks}, {guest: bye}]}}
      - {when: {grpc: Chat, json: {state: NEW}}, then: {json: {order_id: "{{request.json.order_id}}"}}}
  front:
    proto: reflection
    target: "{{orders.address}}"
