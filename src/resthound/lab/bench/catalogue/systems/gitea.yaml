about: Gitea on SQLite, with one admin, from the `gitea` on the PATH; it may call URLs that a tool gives it
source: https://docs.gitea.com/installation/install-from-binary
tried: {backends: [local], revision: "1.25.5", how: in a short run}
spec: /swagger.v1.json
base_path: /api/v1
services:
  gitea:
    image: ${GITEA_IMAGE:-gitea/gitea:1.25.5-rootless}
    needs: [gitea, git]
    cwd: ${DATA_DIR}
    env: {GITEA_WORK_DIR: "${DATA_DIR}", GITEA_I_AM_BEING_UNSAFE_RUNNING_AS_ROOT: "true"}
    command:  # the cheapest password hash, since every request logs in
      - sh
      - -ec
      - |
        if ! test -f app.ini; then
          printf '%s\n' '[server]' "HTTP_ADDR=$HOST" "HTTP_PORT=$PORT" DISABLE_SSH=true OFFLINE_MODE=true \
            '[database]' DB_TYPE=sqlite3 SQLITE_JOURNAL_MODE=WAL '[repository]' DISABLE_MIGRATIONS=true \
            '[security]' INSTALL_LOCK=true DISABLE_GIT_HOOKS=true 'PASSWORD_HASH_ALGO=pbkdf2$1$16' \
            '[actions]' ENABLED=false '[cron.update_checker]' ENABLED=false '[log]' LEVEL=Warn >app.ini
          gitea migrate --config "$PWD/app.ini"
          gitea admin user create --config "$PWD/app.ini" --admin --must-change-password=false \
            --username tester --password throwaway-password --email tester@example.invalid
        fi
        exec gitea web --config "$PWD/app.ini"
    ready: /api/healthz
auth: {basic: "tester:throwaway-password"}
