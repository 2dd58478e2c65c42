argument_specs:
  main:
    options:
      x: {choices: "{{ allowed }}"}
