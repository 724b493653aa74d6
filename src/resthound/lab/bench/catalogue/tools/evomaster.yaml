about: EvoMaster 6 as a black box, from the jar that EVOMASTER_JAR names
source: https://github.com/WebFuzzing/EvoMaster
tried: {backends: [local], revision: v6.0.0, how: "in the study, built without its overlay option"}
backends: [local]
needs: ["${EVOMASTER_JAR}"]
command:
  - java
  - -jar
  - ${EVOMASTER_JAR}
  - --blackBox=true
  - --schema=${SPEC_PATH}
  - --base=http://${TARGET_HOST}:${TARGET_PORT}  # it takes the base path from the spec
  - --seed=${RANDOM_SEED}
  - --stoppingCriterion=ACTION_EVALUATIONS  # so that it plans its search for the requests that it has
  - --maxEvaluations=${REQUEST_BUDGET}
  - --ssrf=false  # that check makes the system call a listener outside the run
  - --showProgress=false
cwd: ${WORK_DIR}
