# The presets of docs/papers.md on the demo shop. It needs the `embeddings` extra.
# The rate spreads the requests over enough code-coverage samples for studies/levels.py.
repetitions: 3
budget: {requests: 1000, time: 10m}
tools:
  - {use: resthound, name: default, args: [--rate=20]}
  - {use: resthound, name: autoresttest, args: [--rate=20, --preset=autoresttest]}
  - {use: resthound, name: autoresttest-paper, args: [--rate=20, --preset=autoresttest-paper]}
systems: [shop]
