seed: 1
repetitions: 1
parallel: 2
budget: {requests: 2000, time: 70s}
tools:
  - resthound
  # With its default settings, it spends so short a run preparing cases rather than sending them.
  - {use: schemathesis-tuned, name: schemathesis}
systems: [shop]
