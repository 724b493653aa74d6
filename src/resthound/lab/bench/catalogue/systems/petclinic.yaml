about: Spring PetClinic's gateway and three services, from the jars in PETCLINIC_JARS and JAVA_AGENTS
source: https://github.com/spring-petclinic/spring-petclinic-microservices
tried: {backends: [local, kubernetes], revision: 9a76b4e, how: in the study}
spec: ${CATALOGUE}/specs/petclinic.yaml
target: api-gateway
env:
  # These settings stand in for the config server and for Eureka.
  SPRING_CLOUD_CONFIG_ENABLED: "false"
  EUREKA_CLIENT_ENABLED: "false"
  SPRING_SQL_INIT_SCHEMALOCATIONS: classpath*:db/hsqldb/schema.sql
  SPRING_SQL_INIT_DATALOCATIONS: classpath*:db/hsqldb/data.sql
  SPRING_JPA_OPENINVIEW: "false"
  SPRING_JPA_HIBERNATE_DDLAUTO: none
  MANAGEMENT_TRACING_SAMPLING_PROBABILITY: "1"
  SPRING_WEB_ERROR_INCLUDEEXCEPTION: "true"
  SPRING_WEB_ERROR_INCLUDEMESSAGE: always
services:
  customers-service: &service
    image: ${JAVA_17_IMAGE:-eclipse-temurin:17-jre}
    command: [java, -Xmx512m, -jar, "${JAR}"]
    env:
      JAR: ${PETCLINIC_JARS}/spring-petclinic-${SERVICE}-4.0.1.jar
      SERVER_ADDRESS: ${HOST}
      SERVER_PORT: ${PORT}
      MANAGEMENT_TRACING_EXPORT_ZIPKIN_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT}/api/v2/spans
    needs: ["${JAR}", "${JAVA_AGENTS}/org.jacoco.agent-runtime.jar"]
    ready: /actuator/health
    coverage:
      probe: jacoco
      agent: ${JAVA_AGENTS}/org.jacoco.agent-runtime.jar
      cli: ${JAVA_AGENTS}/org.jacoco.cli-nodeps.jar
      classes: ${PETCLINIC_JARS}/spring-petclinic-${SERVICE}-4.0.1.jar
      source: org.springframework.samples.petclinic
  visits-service: *service
  vets-service: *service
  api-gateway:
    <<: *service
    calls: [customers-service, visits-service, vets-service]
    args:
      - &customers --spring.cloud.discovery.client.simple.instances.customers-service[0].uri=${CUSTOMERS_SERVICE_URL}
      - &visits --spring.cloud.discovery.client.simple.instances.visits-service[0].uri=${VISITS_SERVICE_URL}
      - &vets --spring.cloud.discovery.client.simple.instances.vets-service[0].uri=${VETS_SERVICE_URL}
      # One harmless filter replaces the list that has the circuit breaker, its fallback and the retry.
      - --spring.cloud.gateway.server.webflux.default-filters[0]=RemoveRequestHeader=X-Unused
variants:
  petclinic-fallbacks:
    about: PetClinic with its circuit breaker, fallback and retry, for a tool that makes calls fail
    tried: {backends: [local], revision: 9a76b4e, how: in one run}
    inject: true
    services:
      api-gateway: {args: [*customers, *visits, *vets]}
