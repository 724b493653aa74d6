name: Resthound
description: Test a running REST API, and fail only for what has got worse since the main branch.

inputs:
  spec:
    description: The OpenAPI document, as a file or a URL. It may stand in resthound.yaml instead.
  url:
    description: The base URL of the build under test. It may stand in resthound.yaml instead.
  args:
    description: More arguments of `resthound test`, one on each line, such as --budget=3000.
  against:
    description: The base URL of the earlier build, to compare with in place of the main branch's recording.
  fail-on:
    description: The checks whose new faults fail the job.
  baseline:
    description: A file of faults that you accept.
  plugin:
    description: A Python file with your own checks and hooks.
  name:
    description: Keeps the recordings and reports of several APIs apart.
    default: api
  main-branch:
    description: The branch whose runs are kept to compare with.
    default: ${{ github.event.repository.default_branch }}

outputs:
  recording:
    description: The path of this run's recording.
    value: ${{ steps.gate.outputs.recording }}
  sarif:
    description: The path of its SARIF report, for code scanning.
    value: ${{ steps.gate.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Install Resthound
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/resthound"
        "$RUNNER_TEMP/resthound/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - name: Fetch the main branch's recording
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/resthound-${{ inputs.name }}/earlier.rec
        key: resthound/${{ inputs.name }}/${{ github.event.pull_request.base.sha || github.event.before || github.sha }}/
        restore-keys: resthound/${{ inputs.name }}/

    - name: Test
      id: gate
      shell: bash
      env:
        GATE_FOLDER: ${{ runner.temp }}/resthound-${{ inputs.name }}
        GATE_SPEC: ${{ inputs.spec }}
        GATE_URL: ${{ inputs.url }}
        GATE_ARGS: ${{ inputs.args }}
        GATE_AGAINST: ${{ inputs.against }}
        GATE_FAIL_ON: ${{ inputs.fail-on }}
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_PLUGIN: ${{ inputs.plugin }}
        GATE_KEEP: ${{ github.ref == format('refs/heads/{0}', inputs.main-branch) && !github.event.pull_request }}
      run: PATH="$RUNNER_TEMP/resthound/bin:$PATH" bash "$GITHUB_ACTION_PATH/deploy/github/gate.sh"

    - name: Keep the recording
      if: ${{ !cancelled() && steps.gate.outputs.kept == 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/resthound-${{ inputs.name }}/earlier.rec
        key: resthound/${{ inputs.name }}/${{ github.sha }}/${{ github.run_id }}-${{ github.run_attempt }}

    - name: Upload the report
      if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v4
      with:
        name: resthound-${{ inputs.name }}
        path: |
          ${{ runner.temp }}/resthound-${{ inputs.name }}/run.rec
          ${{ runner.temp }}/resthound-${{ inputs.name }}/report.html
        if-no-files-found: ignore
        overwrite: true
