# Part 3 of docs/study.md: one service of PetClinic, under the prefix that the gateway gives it.
repetitions: 5
budget: {requests: 2000, time: 10m}
timeouts: {deploy: 6m, stall: 3m}
tools: [resthound]
systems:
  - use: petclinic
    name: customers
    target: customers-service
    paths: [/api/customer/]
    env: {SERVER_SERVLET_CONTEXTPATH: /api/customer, JDK_JAVA_OPTIONS: "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    services:
      customers-service: {ready: /api/customer/actuator/health}
