of_role: 2
