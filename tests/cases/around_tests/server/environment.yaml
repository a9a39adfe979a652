# The process of these cases is seamtest itself, serving this. It counts its visits, and forgets them when it ends.
seamtest: 1
kind: Environment
services:
  counter:
    address: "{{port}}"
    fixtures:
      - then: {json: "{{state.visits | default: 0 | plus: 1}}", state: {visits: "{{state.visits | default: 0 | plus: 1}}"}}
