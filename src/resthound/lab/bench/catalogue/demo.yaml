seed: 1
repetitions: 1
parallel: 2
budget: {requests: 1000, time: 5m}  # the time is only a bound, so that both tools send the same requests
tools:
  - resthound
  # With its default settings, it spends so short a run preparing cases rather than sending them.
  - {use: schemathesis-tuned, name: schemathesis}
systems: [shop]
