seamtest: 1
steps:
  - {use: ../shared/login.yaml, with: {usr: ann}}
  - {use: ../shared/everyone.yaml, with: {users: []}, as: all}
  - use: first.yaml
  - use: ../environment.yaml
  - use: none.yaml
