about: CATS as a black box, from the jar that CATS_JAR names
source: https://github.com/Endava/cats
tried: {backends: [local], revision: cats-13.8.0, how: on two APIs of the Web Fuzzing Dataset}
backends: [local]
needs: ["${CATS_JAR}"]
command:
  - ${JAVA_25:-java}
  - -jar
  - ${CATS_JAR}
  - --blackbox
  - --contract=${SPEC_PATH}
  - --server=${TARGET_URL}
  - --seed=${RANDOM_SEED}
  - --skipReportingForSuccess  # else it writes a file for each request
  - --no-checkUpdate  # that would ask GitHub
cwd: ${WORK_DIR}
exit_codes: [0, 1]  # 1: it found faults
