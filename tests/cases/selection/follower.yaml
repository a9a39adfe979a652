seamtest: 1
name: passes-with-captures-from-earlier-tests
steps: [{exec: "echo {{seen}} {{inner}}", expect: {text: "outer inner\n"}}]
