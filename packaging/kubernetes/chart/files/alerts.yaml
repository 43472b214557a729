# Prometheus rules for idgen. docs/monitoring.md has the remedy under each alert's name.
#
# An alert is critical if callers are being refused or soon will be, and otherwise a warning.
# Scrape every 10 s or so: a daemon with a short reservation outlasts Consul by less than a minute.
# Give each fleet a job of its own, with "idgen" in its name. What all daemons
# of a fleet see alike is grouped by job, so that it fires once.
# Daemons of the first release lack some metrics, so no critical alert depends on those.
groups:
  - name: idgen-serving
    interval: 10s
    rules:
      - alert: IdgenStoreDown
        expr: count by (job) (idgen_store_up == 0)
        for: 20s # a Consul election may take this long
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the daemons of {{ $labels.job }} cannot reach their store. Mend it before their leases run out."

      - alert: IdgenLeaseRunningOut
        # A short lease alone is normal. The last line sits out an election, unless the lease would not.
        expr: >-
          0 < idgen_lease_seconds_left < 30 * 60
          and idgen_store_up == 0
          and (idgen_store_up offset 20s == 0 or idgen_lease_seconds_left < 20)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} stops issuing IDs in {{ $value | humanizeDuration }} unless its store returns."

      - alert: IdgenCountersStopped
        # Sequences and pools have no long reservation: they last only as long as the blocks in hand.
        expr: count by (job) (rate(idgen_errors_total{status="STORE"}[1m]) > 0 and on (job, instance) idgen_store_up == 0)
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} of the daemons of {{ $labels.job }} refuse sequence values or keys until their store returns."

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
        # The other statuses are the callers' own mistakes. The alerts above cover a store that is down.
        expr: >-
          rate(idgen_errors_total{status=~"NO_LEASE|CLOCK|BUSY|STORE|EXHAUSTED|BLOCKED"}[2m]) > 0
          unless (idgen_errors_total{status="STORE"} and on (job, instance) idgen_store_up == 0)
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

      - alert: IdgenFenceFarAhead
        # On default settings, the fence after a restore lasts 70 s.
        expr: max by (job) (idgen_fence_seconds_left) > 10 * 60
        labels: {severity: warning}
        annotations:
          summary: "A fence keeps new daemons of {{ $labels.job }} waiting for {{ $value | humanizeDuration }}."

  # IDs are flowing, but the next fault would do more harm than it needs to.
  - name: idgen-resilience
    rules:
      - alert: IdgenDiskFailing
        expr: idgen_disk_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot save its state folder."

      - alert: IdgenCannotResume
        # No daemon resumes in format 1, which IdgenFleetUpgradeDue covers.
        expr: count by (job) (idgen_can_resume == 0 and idgen_fleet_format >= 2)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the daemons of {{ $labels.job }} could not restart without their store. `idgen status` says why."

      - alert: IdgenShortReservation
        # A pinned number and the other reasons were chosen, pass by themselves, or have an alert of their own.
        expr: >-
          count by (job, reason) (
            idgen_short_reservation{reason=~"crowded|even"} unless on (job, instance) idgen_numbers_allowed == 1
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the daemons of {{ $labels.job }} would outlast their store by less than lease-ttl ({{ $labels.reason }})."

      - alert: IdgenFleetUpgradeDue
        # A daemon that exports no format is of the first release, and bars the upgrade.
        expr: max by (job) (idgen_fleet_format) == 1 unless on (job) (idgen_ready unless idgen_fleet_format)
        for: 1d # leaves time to go back
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is still in format 1. Run `idgen fleet upgrade`."

      - alert: IdgenLogLinesDropped
        expr: increase(idgen_log_lines_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is dropping log lines, because nothing reads them."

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
