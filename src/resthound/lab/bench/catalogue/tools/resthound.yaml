about: Resthound's own tester, as a black box
tried: {backends: [local, kubernetes], revision: this one, how: in the study and the tests}
command:
  - ${PYTHON}
  - -m
  - resthound
  - test
  - ${SPEC_PATH}
  - --url=${TARGET_URL}
  - --budget=${REQUEST_BUDGET}
  - --time=${TIME_BUDGET_SECONDS}s
  - --seed=${RANDOM_SEED}
  - --dictionary=${DICTIONARY_PATH}
  - --out=${WORK_DIR}/test.rec
  - --force
  - --no-protect-existing
  - --no-clean-up  # the system is thrown away after the run
cwd: ${WORK_DIR}
exit_codes: [0, 1]  # 1: it found faults
injects: true
variants:
  resthound-traced:
    about: Reads the traces of its own requests
    tried: {backends: [local], revision: this one, how: in the study}
    traces: true
    args: ["--traces-url=${TRACES_URL}"]
  resthound-autoresttest: {about: "With AutoRestTest's graph and rates, and the rewards of its source", args: [--preset=autoresttest]}
  resthound-autoresttest-paper: {about: "The same, with its paper's shared reward", args: [--preset=autoresttest-paper]}
  resthound-no-graph: {about: Without values from other operations, args: [--without=graph]}
  resthound-no-names: {about: Without guessed dependencies, args: [--without=names]}
  resthound-no-together: {about: Without keeping a resource's values together, args: [--without=together]}
  resthound-no-learning: {about: Without its Q-tables, args: [--without=learning]}
  resthound-no-examples: {about: Without the spec's examples, args: [--without=examples]}
  resthound-no-realism: {about: Without values chosen by name, args: [--without=realism]}
  resthound-no-constraints: {about: Without rules from the spec, args: [--without=constraints]}
  resthound-no-error-text: {about: Without rules from 4xx replies, args: [--without=error-text]}
  resthound-no-mutation: {about: Without mutation, args: [--without=mutation]}
  resthound-no-sequences: {about: Without sequences, args: [--without=sequences]}
  resthound-no-aiming: {about: Without aiming at uncovered items, args: [--without=aiming]}
  resthound-no-recovery: {about: Without undoing its own damage, args: [--without=recovery]}
  resthound-no-shrinking: {about: Without shrinking, args: [--without=shrinking]}
