seamtest: 1
kind: TestSuite
include: [leaf/precedence.yaml]
variables: {e: suite, f: suite}
