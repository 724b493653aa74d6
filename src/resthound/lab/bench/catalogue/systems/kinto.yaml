about: Kinto 26.5.0, a JSON store, in memory and with one account
tried: {backends: [local], revision: "26.5.0", how: in the tests}
spec: /v1/__api__
base_path: /v1
target: kinto
services:
  kinto:
    pip: [kinto==26.5.0]
    cwd: ${DATA_DIR}
    command:
      - sh
      - -ec
      - |
        test -f kinto.ini || kinto init --ini kinto.ini --backend memory --cache-backend memory --host 127.0.0.1
        exec kinto start --ini kinto.ini --port "$PORT"
    ready: /v1/__heartbeat__
setup:
  command:
    - ${PYTHON}
    - -c
    - |
      import json, os, urllib.request
      account = json.dumps({"data": {"password": os.environ["ADMIN_PASSWORD"]}}).encode()
      url = os.environ["TARGET_URL"] + "/accounts/admin"
      urllib.request.urlopen(urllib.request.Request(url, account, {"Content-Type": "application/json"}, method="PUT"))
  env: {ADMIN_PASSWORD: throwaway-password}
auth: {basic: "admin:throwaway-password"}
