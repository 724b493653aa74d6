about: RestTestGen's nominal and error strategy, from the jar that RESTTESTGEN_JAR names; it takes no seed
source: https://github.com/SeUniVr/RestTestGen
tried: {backends: [local], revision: 26cb2de, how: in the study}
backends: [local]
needs: [java, "${RESTTESTGEN_JAR}"]
command:
  - sh
  - -ec
  - |
    mkdir -p apis/target/specifications
    cp "$OPENAPI_3_PATH" apis/target/specifications/openapi.json
    echo "name: target" > apis/target/api-config.yml
    exec java -jar "$RESTTESTGEN_JAR" -a target -s NominalAndErrorStrategy -l WARN
cwd: ${WORK_DIR}
