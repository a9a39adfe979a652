seamtest: 1
name: errs-in-a-loop-that-sends-nothing-and-runs-out-of-time
timeout: 50ms
variables: {n: 0}
steps:
  - {while: {n: 0}, max: 1000000000, do: [{set: {n: 0}}]}
