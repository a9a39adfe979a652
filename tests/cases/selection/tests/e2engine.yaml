kind: Test
version: 1.0.0
name: e2engine-test
spec:
  tags: [smoke]
  request: {http: {method: GET, url: PUPPET_URL/echo}}
  expect: {http: {status: 200}}
