# A job for .gitlab-ci.yml. Put the spec, the URL, the credentials and the budget in resthound.yaml.
resthound:
  image: python:3.12
  services:
    - name: $CI_REGISTRY_IMAGE:$CI_COMMIT_SHA  # the build under test, with a fresh database, at http://api:PORT
      alias: api
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  before_script:
    - pip install --quiet "$RESTHOUND_SOURCE"  # a variable of yours: the git+https URL of your copy of Resthound
  script:
    # The recording of the main branch's last good pipeline. Only its absence lets the job go on without it.
    - |
      found=$(curl --silent --show-error --location --output earlier.rec --write-out '%{http_code}' \
        --header "JOB-TOKEN: $CI_JOB_TOKEN" \
        "$CI_API_V4_URL/projects/$CI_PROJECT_ID/jobs/artifacts/$CI_DEFAULT_BRANCH/raw/run.rec?job=resthound")
      case $found in
        200) gate=--since=earlier.rec ;;
        404) gate=--fail-on=none; echo "There is no recording of $CI_DEFAULT_BRANCH yet, so nothing is compared." ;;
        *) echo "GitLab answered $found when asked for the recording of $CI_DEFAULT_BRANCH."; exit 2 ;;
      esac
    - status=0
    - resthound test --out run.rec --force "$gate" || status=$?
    - if [ -f run.rec ]; then resthound report run.rec -o junit.xml && resthound report run.rec -o report.html; fi
    # GitLab hands out only a good pipeline's files, so on the main branch a regression is reported and then kept.
    - if [ "$status" = 1 ] && [ "${CI_COMMIT_BRANCH:-}" = "$CI_DEFAULT_BRANCH" ]; then status=0; fi
    - exit "$status"
  artifacts:
    when: always
    expose_as: Resthound report
    paths: [report.html, run.rec]
    reports:
      junit: junit.xml
