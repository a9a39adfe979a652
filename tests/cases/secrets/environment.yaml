seamtest: 1
kind: Environment
secrets: {password: "tr0ub4dor&3 \"x\""}
processes:
  api: {url: PUPPET_URL}
  talker:
    command: echo "starting with $PASSWORD"; exit 1
    env: {PASSWORD: "{{password}}"}
