seamtest: 1
kind: Environment
variables: {a: environment, b: environment, c: environment, d: environment, e: environment, f: environment, g: environment, h: environment, i: environment, j: environment}
processes:
  api: {url: PUPPET_URL}
