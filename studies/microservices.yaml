# Parts 1 and 2 of docs/study.md.
repetitions: 5
budget: {requests: 2000, time: 10m}
timeouts: {deploy: 6m, stall: 3m}
tools: [resthound, resthound-traced, schemathesis, evomaster]
systems:
  - petclinic
  - use: train-ticket-order
    env: &patient {TRAIN_TICKET_TIMEOUT_MS: "5000"}  # on two cores, a JVM's first reply alone can take 500 ms
    services: &untraced_login
      ts-auth-service: {env: {OTEL_JAVAAGENT_ENABLED: "false"}}  # here it only logs the recorder in
  - {use: train-ticket-admin-route, env: *patient, services: *untraced_login}
