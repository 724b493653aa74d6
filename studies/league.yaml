# The presets and RestTestGen on RESTgym's APIs, for docs/papers.md. It needs the `embeddings` extra, and beside this
# file a built checkout of the Web Fuzzing Dataset.
# Each `payload` is what RESTgym's analysis has for that API.
repetitions: 1
budget: {requests: 1000, time: 5m}
timeouts: {drain: 0.5}
tools: [resthound, resthound-autoresttest, resttestgen]
systems:
  - {wfd: Dataset, api: features-service, payload: {threshold: 0.8, preprocess: [html_body]}}
  - {wfd: Dataset, api: rest-ncs, payload: &raw {threshold: 0.7, preprocess: [none]}}
  - {wfd: Dataset, api: rest-scs, payload: *raw}
  - {wfd: Dataset, api: restcountries, payload: *raw}
  - {wfd: Dataset, api: market, payload: {threshold: 0.7, preprocess: [message, drop_brackets]}}
  - wfd: Dataset
    api: gestaohospital
    payload: {threshold: 0.7, preprocess: [message]}
    services:
      db: {command: [mongod, --bind_ip, "${HOST}", --port, "${PORT}", --dbpath, "${DATA_DIR}", --nounixsocket]}
  - wfd: Dataset
    api: user-management
    payload: {threshold: 0.7, preprocess: [long_message]}
    services:
      db:
        command:
          - sh
          - -ec
          - |
            mysqld --initialize-insecure --datadir="$DATA_DIR/data" --innodb-flush-method=nosync
            echo "ALTER USER root@localhost IDENTIFIED BY 'root'; CREATE DATABASE users;" >"$DATA_DIR/start.sql"
            exec mysqld --user="$(id -un)" --datadir="$DATA_DIR/data" --init-file="$DATA_DIR/start.sql" --bind-address="$HOST" \
              --socket="$DATA_DIR/socket" --mysqlx=0 --skip-log-bin --innodb-flush-log-at-trx-commit=0
        needs: [mysqld]
