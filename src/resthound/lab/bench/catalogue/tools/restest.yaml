about: RESTest's constraint-based generator, from the built checkout that RESTEST_DIR names; it takes no seed
source: https://github.com/isa-group/RESTest
tried: {backends: [local], revision: 28d9c56c, how: "in the study, with Java 11"}
backends: [local]
env: {JAVA: "${JAVA_11:-java}"}  # of a JDK, since it compiles its tests; its Groovy fails on Java 17
needs: ["${RESTEST_DIR}/target/restest.jar", "${RESTEST_DIR}/target/restest-cli.jar"]
command:
  - sh
  - -ec
  - |
    mkdir -p src/main
    ln -sfn "$RESTEST_DIR/src/main/resources" src/main/resources
    cp "$SPEC_PATH" openapi.json
    "$JAVA" -jar "$RESTEST_DIR/target/restest-cli.jar" -c ./openapi.json
    printf '%s\n' generator=CBT oas.path=./openapi.json conf.path=./testConf.yaml allure.report=false \
      stats.csv=false coverage.input=false coverage.output=false >run.properties
    exec "$JAVA" -jar "$RESTEST_DIR/target/restest.jar" run.properties
cwd: ${WORK_DIR}
