seamtest: 1
name: passes-with-each-level-above-the-one-before
variables: {f: test, g: test}
steps:
  - {exec: printf captured, capture: {i: text, j: text}}
  - exec: echo {{a}} {{b}} {{c}} {{d}} {{e}} {{f}} {{g}} {{h}} {{i}} {{j}}
    expect: {text: "environment root leaf config suite test given row captured flag\n"}
