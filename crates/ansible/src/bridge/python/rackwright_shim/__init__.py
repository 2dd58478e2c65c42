"""rackwright's side of the crossing into ansible-core. `worker` forks a `lane` for each request that runs at a time."""
