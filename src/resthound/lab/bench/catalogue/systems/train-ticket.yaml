about: Train Ticket, with its order service as the target, from the jars in TRAIN_TICKET_JARS and JAVA_AGENTS
source: https://github.com/FudanSELab/train-ticket
tried: &study {backends: [local], revision: 813dd01, how: in the study}
spec: /v2/api-docs
paths: [/api/]  # it also lists Spring's own endpoints
target: ts-order-service
also: [ts-auth-service]
fixed_addresses: true  # the peers' URLs are in its source
auth:
  login:
    url: ${TS_AUTH_SERVICE_URL}/api/v1/users/login
    json: {username: admin, password: "222222"}
    token: /data/token
setup:  # the admin is made only after the login server has begun to listen
  command:
    - ${PYTHON}
    - -c
    - |
      import json, os, time, urllib.request
      url = os.environ["TS_AUTH_SERVICE_URL"] + "/api/v1/users/login"
      login = urllib.request.Request(url, b'{"username":"admin","password":"222222"}', {"Content-Type": "application/json"})
      while not json.load(urllib.request.urlopen(login))["status"]:
          time.sleep(0.5)
services:
  ts-mongo:  # one server, with a database for each service
    image: ${MONGO_IMAGE:-mongo:4.2}
    command: [mongod, --bind_ip, "${HOST}", --port, "${PORT}", --dbpath, "${DATA_DIR}", --nojournal, --nounixsocket, --quiet]
    port: 27017
  ts-admin-basic-info-service: &service
    image: ${JAVA_8_IMAGE:-eclipse-temurin:8-jre}
    command:
      - ${JAVA_8:-java}
      - -Xmx256m
      - -javaagent:${JAVA_AGENTS}/opentelemetry-javaagent.jar
      - -Dsun.net.client.defaultReadTimeout=${TRAIN_TICKET_TIMEOUT_MS:-500}
      - -jar
      - ${TRAIN_TICKET_JARS}/${SERVICE}-1.0.jar
      - --server.address=${HOST}
      - --server.error.include-stacktrace=always
      - --spring.data.mongodb.host=ts-mongo
      - --spring.data.mongodb.database=${SERVICE}
    env: {OTEL_METRICS_EXPORTER: none, OTEL_LOGS_EXPORTER: none}
    needs:
      - ${TRAIN_TICKET_JARS}/${SERVICE}-1.0.jar
      - ${JAVA_AGENTS}/opentelemetry-javaagent.jar
      - ${JAVA_AGENTS}/org.jacoco.agent-runtime.jar
    ready: /swagger-resources
    ready_below: 500
    coverage:
      probe: jacoco
      agent: ${JAVA_AGENTS}/org.jacoco.agent-runtime.jar
      cli: ${JAVA_AGENTS}/org.jacoco.cli-nodeps.jar
      classes: ${TRAIN_TICKET_JARS}/${SERVICE}-1.0.jar
      source: [
        adminbasic, adminorder, adminroute, admintravel, adminuser, assurance, auth, cancel, com.trainticket, config,
        consign, consignprice, contacts, execute, fdse, food, foodsearch, inside_payment, notification, order, other,
        plan, preserve, preserveOther, price, rebook, route, seat, security, ticketinfo, train, travel, travel2,
        travelplan, user, verifycode
      ]
    port: 18767
    calls: [ts-config-service, ts-contacts-service, ts-price-service, ts-station-service, ts-train-service]
  ts-admin-order-service: {<<: *service, port: 16112, calls: [ts-order-other-service, ts-order-service]}
  ts-admin-route-service: {<<: *service, port: 16113, calls: [ts-route-service]}
  ts-admin-travel-service: {<<: *service, port: 16114, calls: [ts-travel-service, ts-travel2-service]}
  ts-admin-user-service: {<<: *service, port: 16115, calls: [ts-user-service]}
  ts-assurance-service: {<<: *service, port: 18888, calls: [ts-mongo]}
  # It would call the verification-code service only for a login that gives such a code.
  ts-auth-service: {<<: *service, port: 12340, calls: [ts-mongo]}
  ts-basic-service:
    <<: *service
    port: 15680
    calls: [ts-price-service, ts-route-service, ts-station-service, ts-train-service]
  ts-cancel-service:
    <<: *service
    port: 18885
    calls: [
      ts-inside-payment-service, ts-notification-service, ts-order-other-service, ts-order-service, ts-user-service
    ]
  ts-config-service: {<<: *service, port: 15679, calls: [ts-mongo]}
  ts-consign-price-service: {<<: *service, port: 16110, calls: [ts-mongo]}
  ts-consign-service: {<<: *service, port: 16111, calls: [ts-consign-price-service, ts-mongo]}
  ts-contacts-service: {<<: *service, port: 12347, calls: [ts-mongo]}
  ts-execute-service: {<<: *service, port: 12386, calls: [ts-order-other-service, ts-order-service]}
  ts-food-map-service: {<<: *service, port: 18855, calls: [ts-mongo]}
  ts-food-service:
    <<: *service
    port: 18856
    calls: [ts-food-map-service, ts-station-service, ts-travel-service, ts-mongo]
  ts-inside-payment-service:
    <<: *service
    port: 18673
    calls: [ts-order-other-service, ts-order-service, ts-payment-service, ts-mongo]
  ts-notification-service: {<<: *service, port: 17853, calls: []}
  ts-order-other-service: {<<: *service, port: 12032, calls: [ts-station-service, ts-mongo]}
  ts-order-service: {<<: *service, port: 12031, calls: [ts-station-service, ts-mongo]}
  ts-payment-service: {<<: *service, port: 19001, calls: [ts-mongo]}
  ts-preserve-other-service:
    <<: *service
    port: 14569
    calls: [
      ts-assurance-service, ts-consign-service, ts-contacts-service, ts-food-service, ts-notification-service,
      ts-order-other-service, ts-seat-service, ts-security-service, ts-station-service, ts-ticketinfo-service,
      ts-travel2-service, ts-user-service
    ]
  ts-preserve-service:
    <<: *service
    port: 14568
    calls: [
      ts-assurance-service, ts-consign-service, ts-contacts-service, ts-food-service, ts-notification-service,
      ts-order-service, ts-seat-service, ts-security-service, ts-station-service, ts-ticketinfo-service,
      ts-travel-service, ts-user-service
    ]
  ts-price-service: {<<: *service, port: 16579, calls: [ts-mongo]}
  ts-rebook-service:
    <<: *service
    port: 18886
    calls: [
      ts-inside-payment-service, ts-order-other-service, ts-order-service, ts-seat-service, ts-station-service,
      ts-travel-service, ts-travel2-service
    ]
  ts-route-plan-service:
    <<: *service
    port: 14578
    calls: [ts-route-service, ts-station-service, ts-travel-service, ts-travel2-service]
  ts-route-service: {<<: *service, port: 11178, calls: [ts-mongo]}
  ts-seat-service:
    <<: *service
    port: 18898
    calls: [ts-config-service, ts-order-other-service, ts-order-service, ts-travel-service, ts-travel2-service]
  ts-security-service: {<<: *service, port: 11188, calls: [ts-order-other-service, ts-order-service, ts-mongo]}
  ts-station-service: {<<: *service, port: 12345, calls: [ts-mongo]}
  ts-ticketinfo-service: {<<: *service, port: 15681, calls: [ts-basic-service]}
  ts-train-service: {<<: *service, port: 14567, calls: [ts-mongo]}
  ts-travel-plan-service:
    <<: *service
    port: 14322
    calls: [
      ts-route-plan-service, ts-seat-service, ts-station-service, ts-ticketinfo-service, ts-travel-service,
      ts-travel2-service
    ]
  ts-travel-service:
    <<: *service
    port: 12346
    calls: [ts-order-service, ts-route-service, ts-seat-service, ts-ticketinfo-service, ts-train-service, ts-mongo]
  ts-travel2-service:
    <<: *service
    port: 16346
    calls: [
      ts-order-other-service, ts-route-service, ts-seat-service, ts-ticketinfo-service, ts-train-service, ts-mongo
    ]
  ts-user-service: {<<: *service, port: 12342, calls: [ts-auth-service, ts-mongo]}
  ts-verification-code-service: {<<: *service, port: 15678, calls: []}
variants:
  train-ticket-admin-basic-info: {target: ts-admin-basic-info-service, about: Its admin-basic-info service and what that calls}
  train-ticket-admin-order: {target: ts-admin-order-service, about: Its admin-order service and what that calls}
  train-ticket-admin-route:
    target: ts-admin-route-service
    about: Its admin-route service and what that calls
    tried: {backends: [local, kubernetes], revision: 813dd01, how: in the study}
  train-ticket-admin-travel: {target: ts-admin-travel-service, about: Its admin-travel service and what that calls}
  train-ticket-admin-user:
    target: ts-admin-user-service
    about: Its admin-user service and what that calls
    tried: {backends: [local], revision: 813dd01, how: in one run}
  train-ticket-basic: {target: ts-basic-service, about: Its basic service and what that calls}
  train-ticket-cancel: {target: ts-cancel-service, about: Its cancel service and what that calls}
  train-ticket-consign: {target: ts-consign-service, about: Its consign service and what that calls}
  train-ticket-execute: {target: ts-execute-service, about: Its execute service and what that calls}
  train-ticket-food: {target: ts-food-service, about: Its food service and what that calls}
  train-ticket-inside-payment: {target: ts-inside-payment-service, about: Its inside-payment service and what that calls}
  train-ticket-order-other: {target: ts-order-other-service, about: Its order-other service and what that calls}
  train-ticket-order: {about: Its order service and what that calls, tried: *study}
  train-ticket-preserve-other: {target: ts-preserve-other-service, about: Its preserve-other service and what that calls}
  train-ticket-preserve: {target: ts-preserve-service, about: Its preserve service and what that calls}
  train-ticket-rebook: {target: ts-rebook-service, about: Its rebook service and what that calls}
  train-ticket-route-plan: {target: ts-route-plan-service, about: Its route-plan service and what that calls}
  train-ticket-seat: {target: ts-seat-service, about: Its seat service and what that calls}
  train-ticket-security: {target: ts-security-service, about: Its security service and what that calls}
  train-ticket-ticketinfo: {target: ts-ticketinfo-service, about: Its ticketinfo service and what that calls}
  train-ticket-travel-plan: {target: ts-travel-plan-service, about: Its travel-plan service and what that calls}
  train-ticket-travel: {target: ts-travel-service, about: Its travel service and what that calls}
  train-ticket-travel2: {target: ts-travel2-service, about: Its travel2 service and what that calls}
  train-ticket-user: {target: ts-user-service, about: Its user service and what that calls}
