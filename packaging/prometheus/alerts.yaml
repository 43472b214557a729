# Prometheus rules for idgen. docs/operations.md has the remedy under each alert's name.
#
# Scrape every 10 s or so: a daemon outlasts Consul by less than a minute.
# Give each fleet a job of its own, with "idgen" in its name. What all daemons
# of a fleet see alike is grouped by job, so that it fires once.
groups:
  - name: idgen-serving
    interval: 10s
    rules:
      - alert: IdgenStoreDown
        expr: idgen_store_up == 0
        for: 20s # a Consul election may take this long
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot renew its lease. Mend Consul; do not restart idgen."

      - alert: IdgenLeaseRunningOut
        # A short lease alone is normal, on the embedded store and after a crash.
        expr: 0 < idgen_lease_seconds_left < 20 and idgen_store_up == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} stops issuing IDs in {{ $value | humanizeDuration }} unless its store returns."

      - alert: IdgenNotReady
        expr: idgen_ready == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot issue IDs. `idgen status` says why."

      - alert: IdgenDown
        expr: up{job=~".*idgen.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: IdgenRestarting
        expr: changes(process_start_time_seconds[15m]) > 3 and on (job, instance) idgen_ready
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in 15 minutes."

      - alert: IdgenBlocked
        expr: max by (job) (idgen_blocked) == 1
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.job }} went back in time. Sequences and keys wait for `idgen recover`."

      - alert: IdgenRefusingRequests
        # The other statuses are the callers' own mistakes.
        expr: rate(idgen_errors_total{status=~"NO_LEASE|CLOCK|BUSY|STORE|EXHAUSTED|BLOCKED"}[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps answering {{ $labels.status }}."

      - alert: IdgenRefusingConnections
        expr: increase(idgen_connections_refused_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has reached max-connections."

      - alert: IdgenClockBehind
        expr: idgen_clock_behind_seconds > 1
        for: 30s # a step within the default tolerance is absorbed sooner
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} is {{ $value | humanizeDuration }} behind the IDs it has issued."

      - alert: IdgenClockSteppedForward
        expr: increase(idgen_clock_steps_total{direction="forward"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} jumped forward. Check that it is right."

  - name: idgen-headroom
    rules:
      - alert: IdgenCallersWaiting
        expr: rate(idgen_wait_seconds_total[5m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Callers of {{ $labels.instance }} spend much of their time waiting for IDs."

      - alert: IdgenNumbersRunningOut
        # A daemon that holds all it may have was pinned to those numbers on purpose.
        expr: max by (job) (idgen_numbers_in_use / idgen_numbers_allowed unless idgen_numbers_held == idgen_numbers_allowed) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} uses {{ $value | humanizePercentage }} of its machine numbers."

      - alert: IdgenSequenceRunningOut
        expr: max by (job, name) (idgen_sequence_used_ratio) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Sequence {{ $labels.name }} is {{ $value | humanizePercentage }} used."

      - alert: IdgenPoolRunningOut
        expr: max by (job, name) (idgen_pool_used_ratio) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Key pool {{ $labels.name }} is {{ $value | humanizePercentage }} used."

      - alert: IdgenTimeRunningOut
        expr: min by (job) (idgen_years_left) < 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The time field of {{ $labels.job }} runs out within a year."
