about: Schemathesis 4.32.5 with its default settings
tried: {backends: [local, kubernetes], revision: "4.32.5", how: in the study}
pip: [schemathesis==4.32.5]
command:
  - schemathesis
  - run
  - ${SPEC_PATH}
  - --url=${TARGET_URL}
  - --seed=${RANDOM_SEED}
cwd: ${WORK_DIR}  # it keeps examples in its working folder, and no run may learn from another
exit_codes: [0, 1]  # 1: it found faults
