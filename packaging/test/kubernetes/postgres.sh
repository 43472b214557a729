# shellcheck shell=bash disable=SC2154 # cluster.sh sets node_address.
# The chart on a PostgreSQL that asks for TLS and a password.

as_postgres() { setpriv --reuid postgres --regid postgres --clear-groups env --chdir /tmp "$@"; }

start_postgres() { # PASSWORD
  local programs=(/usr/lib/postgresql/*/bin) data=/tmp/postgres
  echo "$1" >/tmp/postgres-password &&
    as_postgres "${programs[-1]}/initdb" --no-sync --pwfile /tmp/postgres-password "$data" &&
    echo 'hostssl all all all scram-sha-256' >"$data/pg_hba.conf" &&
    as_postgres openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=postgres \
      -addext "subjectAltName=IP:$node_address" -keyout "$data/server.key" -out "$data/server.crt" &&
    as_postgres "${programs[-1]}/pg_ctl" start --pgdata "$data" --log "$data/log" --options "-h $node_address -k /tmp -l"
}

create_postgres_secrets() { # PASSWORD
  apps create secret generic idgen-postgres --from-literal "url=postgres://postgres:$1@$node_address/postgres" &&
    apps create secret generic postgres-ca --from-file ca.crt=/tmp/postgres/server.crt
}

postgres_starts() {
  local password
  password=$(openssl rand -hex 16)
  require "postgres: the server starts" start_postgres "$password"
  require "postgres: the Secrets are made" create_postgres_secrets "$password"
  require "postgres: the chart installs a new fleet" install_chart idgen-sql postgres --timeout "${patience_seconds}s"
  serves_http idgen-sql
  check "postgres: the declared sequence serves from its start" eventually prints 700 draw "$(address_of idgen-sql)" /v1/sequences/orders/next
  check "postgres: an upgrade that forgets the values is refused" refuses 'runs on postgres' \
    helm upgrade idgen-sql "$chart" --namespace apps --set shape=http
}
