# Part 4 of docs/study.md: three more of the RESTberus paper's tools.
repetitions: 1
retries: 0
budget: {requests: 1000, time: 10m}
timeouts: {deploy: 6m, stall: 3m, drain: 3s}
tools: [resthound, resttestgen, morest, restest]
systems:
  - use: train-ticket-admin-route
    env: {TRAIN_TICKET_TIMEOUT_MS: "5000"}  # on two cores, a JVM's first reply alone can take 500 ms
    services:
      ts-auth-service: {env: {OTEL_JAVAAGENT_ENABLED: "false"}}  # here it only logs the recorder in
  - petclinic
