seamtest: 1
kind: Environment
name: outer
variables: {place: outer}
processes:
  api: {url: PUPPET_URL}
