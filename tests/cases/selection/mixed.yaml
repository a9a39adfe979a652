seamtest: 1
kind: TestSuite
name: mixed
ordered: true
include: [tests/rumour.toml, tests/smoke.yaml, tests/inner, tests/native.json, follower.yaml]
