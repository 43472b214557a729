# shellcheck shell=bash disable=SC2154 # assert.sh sets patience_seconds.
# The sidecar: the example Job, as it is and with a looping client, and the chart's Job and Deployment.

looping_job='idgen-sidecar-looping'
looping_pod=job-name=$looping_job
job_pod() { pod "$1" "$looping_pod"; }
tally() { apps logs "job/$looping_job" --container app 2>/dev/null; }
signal() { ctr --namespace k8s.io tasks kill --signal "$1" "$(job_pod ".status.$2[0].containerID" | sed 's|.*//||')"; }
completes() { apps wait "job/$1" --for condition=Complete --timeout "${patience_seconds}s"; }

start_looping_job() {
  patched_example sidecar '{"metadata": {"name": "'$looping_job'"},
    "spec": {"template": {"spec": {"containers": [{"name": "app", "image": "localhost/draw:dev", "args": null}]}}}}' | apps apply --filename -
}

# Like a mesh, this keeps the kubelet from the port of idgen-app.
intercepted_port=7411
intercept() { ip rule add ipproto tcp dport "$intercepted_port" prohibit; }

sidecars_start() {
  local app job
  app=$(instance idgen-app)
  require "sidecar: the looping Job is admitted under the restricted level" start_looping_job
  require "sidecar: the example is applied" apply_example sidecar
  require "sidecar: the chart installs a Job, for the node's agent with TLS" \
    join_chart idgen-job sidecar-job "$(recipe consul-agents-tls)" --set consul.clientCertSecret=consul-client
  require "sidecar: a port is intercepted" intercept
  require "sidecar: the chart installs a Deployment on that port" join_chart idgen-app sidecar-deployment --set "port=$intercepted_port"

  for job in idgen-sidecar-example idgen-job; do
    check "sidecar: $job completes" completes "$job"
    check "sidecar: $job printed its IDs" prints_ids 3 apps logs "job/$job" --container app
  done

  require "sidecar: the Deployment becomes ready" rolled_out apps deployment/idgen-app
  check "sidecar: its port is out of reach" exits 7 curl --silent --max-time 10 "http://$(pod .status.podIP "$app"):$intercepted_port/healthz"
  check "sidecar: it is set up to resume" eventually set_up_to_resume "$app"
  check "sidecar: the daemon's user may export" prints 200 code_of ask_as 47410 "$app" /v1/export
  check "sidecar: distroless's user may not" prints 403 code_of ask_as 65532 "$app" /v1/export

  require "sidecar: the looping client draws IDs" keeps_drawing tally
  check "sidecar: the example has no readiness probe" prints "" job_pod '.spec.initContainers[0].readinessProbe'
  eventually prints true job_pod '.status.containerStatuses[0].started'
  check "sidecar: the example is set up to resume" eventually set_up_to_resume "$looping_pod"
  keep_lease sidecar "$looping_pod"
}

sidecar_crashes() {
  require "sidecar: it is killed while Consul is dead" signal KILL initContainerStatuses
  require "sidecar: the kubelet restarts it" eventually prints 1 job_pod '.status.initContainerStatuses[0].restartCount'
  check "sidecar: the application goes on drawing" keeps_drawing tally
  check "sidecar: it resumed the number" resumed "$(kept sidecar.number)" status_in "$looping_pod"
}

sidecar_starts_without_consul() {
  apps scale deployment idgen-app --replicas 2 >/dev/null
  require "sidecar: a new pod starts without Consul" eventually prints 2 ready_replicas idgen-app
  check "sidecar: it stays alive without a lease" eventually exceeds 0 probes Liveness successful "$(newest_pod "$(instance idgen-app)")"
  check "sidecar: both pods stay in service" prints 2 ready_replicas idgen-app
}

sidecar_job_ends() {
  local session
  check "sidecar: it rejoins when Consul returns" rejoined sidecar
  session=$(session_of "$(kept sidecar.number)")
  require "sidecar: the application is told to finish" signal TERM containerStatuses
  check "sidecar: the looping Job completes" completes "$looping_job"
  check "sidecar: no call failed and no ID came twice" drew_flawlessly tally
  note "sidecar: $(tally | tail -n 1)"
  check "sidecar: it stopped cleanly" prints 0 job_pod '.status.initContainerStatuses[0].state.terminated.exitCode'
  check "sidecar: its log tells of no failure to release" mentions '"msg":"stopped"' apps logs "job/$looping_job" --container idgen
  # Another pod may have taken the number since.
  check "sidecar: its number is given back" omits "$session" session_of "$(kept sidecar.number)"
}
