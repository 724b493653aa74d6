about: Schemathesis 4.32.5, set to spend its budget on valid requests to every operation
tried: {backends: [local, kubernetes], revision: "4.32.5", how: in the demo and the tests}
pip: [schemathesis==4.32.5]
command:
  - schemathesis
  - run
  - ${SPEC_PATH}
  - --url=${TARGET_URL}
  - --seed=${RANDOM_SEED}
  - --phases=examples,fuzzing,stateful
  - --mode=positive
  - --no-shrink
  - --checks=not_a_server_error
  - --generation-with-security-parameters=false
  - --suppress-health-check=all
  - --max-examples=${REQUESTS_PER_OPERATION}
cwd: ${WORK_DIR}  # it keeps examples in its working folder, and no run may learn from another
exit_codes: [0, 1]  # 1: it found faults
