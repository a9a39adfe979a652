seamtest: 1
kind: Environment
services:
  secure:
    tls: true
    fixtures: [{then: {json: {ok: true}}}]
  secure-grpc:
    tls: true
    proto: ping.proto
    fixtures: [{then: {}}]
  front:
    target: "{{secure.url}}"
