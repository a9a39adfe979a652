seamtest: 1
kind: Environment
default: true
secrets: {password: "tr0ub4dor&3 \"x\""}
processes:
  api: {url: PUPPET_URL}
