dependencies: [settings]
