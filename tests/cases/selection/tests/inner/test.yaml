seamtest: 1
name: inner-test
steps: [{exec: "printf {{place}}", capture: {inner: text}}]
