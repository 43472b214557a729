# shellcheck shell=bash
# Sourced by each suite. Every check prints one line that begins "ok" or "FAIL", which run.sh counts.

# Long enough for a machine that is busy with other work. Only a failure waits it out.
patience_seconds=90

# check CLAIM COMMAND... reports whether the command succeeds, with its output if not.
check() { require "$@" || true; }

# require is check for a claim that the rest depends on: its failure ends the suite.
require() {
  local claim=$1 output
  shift
  if output=$("$@" 2>&1); then
    echo "ok    $claim"
  else
    echo "FAIL  $claim"
    tail -n 30 <<<"$output" | sed 's/^/        /'
    return 1
  fi
}

# note TEXT shows a measurement that is not a claim.
note() { echo "        $*"; }

# together FUNCTION... runs the functions side by side, so that their waits overlap. It fails if any of them does.
together() {
  local part pid pids=() status=0
  for part; do
    "$part" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || status=$?; done
  return "$status"
}

# eventually COMMAND... repeats the command until it succeeds, and prints what it printed last.
eventually() {
  local deadline=$((SECONDS + patience_seconds)) output
  until output=$("$@" 2>&1); do
    if ((SECONDS >= deadline)); then
      printf '%s\nstill failing after %s s: %s\n' "$output" "$patience_seconds" "$*" >&2
      return 1
    fi
    sleep 0.3
  done
  [[ -z $output ]] || echo "$output"
}

# prints TEXT COMMAND... succeeds if the command succeeds and prints exactly the text.
prints() {
  local want=$1 got
  shift
  got=$("$@") || return
  [[ $got == "$want" ]] || { printf 'got:  %s\nwant: %s\n' "$got" "$want" && false; }
}

# mentions REGEX COMMAND... succeeds if a line of the command's output matches, whatever its status.
mentions() {
  local pattern=$1 got
  shift
  got=$("$@" 2>&1) || true
  grep -qE -e "$pattern" <<<"$got" || { printf '%s\nno line matches: %s\n' "$got" "$pattern" && false; }
}

# omits REGEX COMMAND... succeeds if the command succeeds and no line of its output matches.
omits() {
  local pattern=$1 got
  shift
  got=$("$@") || return
  ! grep -E -e "$pattern" <<<"$got"
}

# refuses REGEX COMMAND... succeeds if the command fails, and a line of its output matches.
refuses() {
  local pattern=$1 got
  shift
  if got=$("$@" 2>&1); then echo "it succeeded: $*" && return 1; fi
  mentions "$pattern" echo "$got"
}

# exits STATUS COMMAND... succeeds if the command exits with that status.
exits() {
  local want=$1 got=0
  shift
  "$@" || got=$?
  ((got == want)) || { echo "exit status $got, want $want" && false; }
}

# prints_ids COUNT COMMAND... succeeds if the command prints that many distinct IDs and nothing else.
prints_ids() {
  local count=$1 got
  shift
  got=$("$@") || return
  if grep -qvE '^[0-9]{15,19}$' <<<"$got" || (($(sort -u <<<"$got" | wc -l) != count)); then
    printf '%s\nwant %s distinct IDs\n' "$got" "$count" && false
  fi
}

# reported FIELD COMMAND... prints a plain field of the status that the command prints as JSON.
# The command's exit status is left out, since `idgen status` fails whenever it has bad news.
reported() { { "${@:2}" || true; } | sed -nE "s/.*\"$1\": ?\"?([^\",}]*).*/\\1/p"; }

# reserves_long COMMAND... succeeds if that status shows a reservation beyond the default lease-ttl, on its way to six hours.
reserves_long() { (($(reported reservation_ms "$@") + 0 > 60000)) || { "$@"; false; }; }

# resumed NUMBER COMMAND... succeeds if that status shows a daemon that serves on with the number of the last process.
resumed() { prints true reported resumed "${@:2}" && prints true reported ready "${@:2}" && prints "$1" reported machine "${@:2}"; }

# The rest reads the tally that packaging/internal/draw prints. LOG is a command that prints its output.

# drawn LOG... prints how many IDs it has drawn.
drawn() { "$@" | sed -n 's/^drawn=\([0-9]*\) .*/\1/p' | tail -n 1; }

drew_more_than() { (($(drawn "${@:2}") + 0 > $1)); }

# keeps_drawing LOG... succeeds once the tally has grown by more than one report can lag.
keeps_drawing() { eventually drew_more_than $(($(drawn "$@") + 1000)) "$@"; }

drew_flawlessly() {
  "$@" | tail -n 1 | mentions '^drawn=[1-9][0-9]* failed=0 duplicates=0 disordered=0 ' cat || { "$@" | grep -v ^drawn= && false; }
}
