action_groups:
  all: [echo]
