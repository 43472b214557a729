# shellcheck shell=bash
# Sourced by the suites that need Consul: one server that denies whatever a token does not allow.

consul_master_token=00000000-0000-4000-8000-000000000001

# start_consul ADDRESS [FLAG...] serves HTTP on port 8500 of loopback and ADDRESS, and sets consul_pid.
start_consul() {
  consul_flags=(-client "127.0.0.1 $1" "${@:2}")
  revive_consul
}

kill_consul() {
  kill -KILL "$consul_pid"
  wait "$consul_pid" 2>/dev/null || true
}

# revive_consul starts the server on the data that it had.
revive_consul() {
  consul agent -server -bootstrap -data-dir /run/consul-data -bind 127.0.0.1 "${consul_flags[@]}" -hcl '
    performance { raft_multiplier = 1 }
    disable_update_check = true
    primary_datacenter = "dc1"
    connect { enabled = false }
    ports { dns = -1, grpc = -1, serf_wan = -1 }
    acl {
      enabled = true
      default_policy = "deny"
      tokens { master = "'$consul_master_token'", agent = "'$consul_master_token'" }
    }' >>/run/consul.log 2>&1 &
  consul_pid=$!
}

# A dead server refuses its clients at once. A frozen one leaves them waiting.
freeze_consul() { kill -STOP "$consul_pid"; }
thaw_consul() { kill -CONT "$consul_pid"; }

as_consul_master() { CONSUL_HTTP_TOKEN=$consul_master_token consul "$@"; }

# load_policy FILE [NAME] doubles as the wait for Consul to be ready.
load_policy() { eventually as_consul_master acl policy create -name "${2:-idgen}" -rules "@$1"; }

# new_token prints a token that has idgen's policy and nothing else.
new_token() { token_with idgen; }
token_with() { as_consul_master acl token create -policy-name "$1" | awk '$1 == "SecretID:" { print $2 }'; }

# numbers_locked prints how many machine numbers a session holds.
numbers_locked() {
  as_consul_master kv get -recurse -detailed idgen/machines/ | awk '$1 == "Session" && $2 != "-" { n++ } END { print n + 0 }'
}

# session_of NUMBER prints the session that holds the number, or a dash.
session_of() { as_consul_master kv get -detailed "idgen/machines/$1" | awk '$1 == "Session" { print $2 }'; }

# nonce_of NUMBER prints the nonce in the number's record, which each process that takes the number over changes.
nonce_of() { as_consul_master kv get "idgen/machines/$1" | grep -oE '"nonce": ?"[^"]+"'; }

# taken_over NUMBER NONCE succeeds if the number is locked, and no longer under that nonce.
taken_over() {
  local nonce
  nonce=$(nonce_of "$1") && [[ $nonce != "$2" ]] &&
    mentions '^[0-9a-f]' session_of "$1"
}
