#!/usr/bin/env bash
# The step of action.yml that tests. Its inputs come as variables, so that none is read as shell code.
set -euo pipefail

folder=${GATE_FOLDER:?}
earlier=$folder/earlier.rec
recording=$folder/run.rec
mkdir -p "$folder"
rm -f "$recording" "$folder"/report.*

verdict=()  # the flags that the run and its reports must share
[[ -z ${GATE_FAIL_ON:-} ]] || verdict+=("--fail-on=$GATE_FAIL_ON")
[[ -z ${GATE_BASELINE:-} ]] || verdict+=("--baseline=$GATE_BASELINE")
[[ -z ${GATE_PLUGIN:-} ]] || verdict+=("--plugin=$GATE_PLUGIN")

flags=()
[[ -z ${GATE_URL:-} ]] || flags+=("--url=$GATE_URL")
if [[ -n ${GATE_AGAINST:-} ]]; then
  flags+=("--against=$GATE_AGAINST")
elif [[ -f $earlier ]]; then
  flags+=("--since=$earlier")
else
  unmatched="There is no recording of the main branch yet, so no fault can be called new and none fails this job."
  echo "::warning title=Resthound compared nothing::$unmatched"
  verdict=("${verdict[@]/#--fail-on=*/--fail-on=none}")
  [[ -n ${GATE_FAIL_ON:-} ]] || verdict+=(--fail-on=none)
fi
[[ -z ${GATE_SPEC:-} ]] || flags+=("$GATE_SPEC")
while IFS= read -r line; do
  line=${line%$'\r'}
  [[ -z $line ]] || flags+=("$line")
done <<<"${GATE_ARGS:-}"

# The summary quotes the server, whose words must not be taken for commands to the runner.
pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
status=0
echo "::stop-commands::$pause"
resthound test "--out=$recording" "${verdict[@]}" "${flags[@]}" 2>&1 || status=$?
echo "::$pause::"

if [[ -f $recording ]]; then
  resthound report "$recording" "${verdict[@]}" --format github -o -
  [[ -z ${unmatched:-} ]] || printf '> %s\n\n' "$unmatched" >>"$GITHUB_STEP_SUMMARY"
  resthound report "$recording" "${verdict[@]}" --format markdown -o - >>"$GITHUB_STEP_SUMMARY"
  resthound report "$recording" "${verdict[@]}" -o "$folder/report.html"
  resthound report "$recording" "${verdict[@]}" -o "$folder/report.sarif"
fi
# A run that found a regression still tells what the main branch does. One that could not test does not.
if ((status <= 1)) && [[ ${GATE_KEEP:-} == true ]]; then
  cp "$recording" "$earlier"
  echo "kept=true" >>"$GITHUB_OUTPUT"
fi
{
  echo "recording=$recording"
  echo "sarif=$folder/report.sarif"
} >>"$GITHUB_OUTPUT"
exit "$status"
