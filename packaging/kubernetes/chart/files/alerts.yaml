# Prometheus rules for idgen. Alerts of one name have one remedy, to which runbook_url leads.
# If you serve the manual on the web, put its address in place of the packages' folder.
#
# An alert is critical if callers are being refused or soon will be, and otherwise a warning.
# Scrape every 10 s or so: a daemon with a short reservation outlasts its store by less than a minute.
# Give each fleet a job of its own, with "idgen" in its name. What all daemons
# of a fleet see alike is grouped by job, so that it fires once.
groups:
  - name: idgen-serving
    interval: 10s
    rules:
      - alert: IdgenStoreDown
        expr: count by (job) (idgen_store_up == 0)
        for: 20s # an election or a failover may take this long
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the daemons of {{ $labels.job }} cannot reach their store. Mend it before their leases run out."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenstoredown

      - alert: IdgenStoreDown
        # A short lease alone is normal. The last line sits out an election, unless the lease would not.
        expr: >-
          0 < idgen_lease_seconds_left < 30 * 60
          and idgen_store_up == 0
          and (idgen_store_up offset 20s == 0 or idgen_lease_seconds_left < 20)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} stops issuing IDs in {{ $value | humanizeDuration }} unless its store returns."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenstoredown

      - alert: IdgenStoreUntrusted
        expr: count by (job) (idgen_blocked == 1 or (idgen_store_trusted == 0 and idgen_store_up == 1))
        for: 45s # the roll call after an outage ends sooner
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.job }} has no fleet, or may have lost writes. `idgen status` names the command that it waits for."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenstoreuntrusted

      - alert: IdgenNotReady
        # A daemon that holds only some of its shards may be ready, and still refuse callers.
        expr: >-
          idgen_ready == 0
          or on (job, instance) sum without (status) (rate(idgen_errors_total{status="NO_LEASE"}[30s])) > 0
        for: 45s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot issue IDs. `idgen status` says why."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgennotready

      - alert: IdgenCountersFailing
        expr: count by (job) (idgen_counters_failing == 1 unless idgen_blocked == 1)
        for: 90s # one refusal sets the gauge for a minute
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} of the daemons of {{ $labels.job }} refuse sequence values or keys. `idgen status` names the counters and the cause."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgencountersfailing

      - alert: IdgenDown
        expr: up{job=~".*idgen.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgendown

      - alert: IdgenDown
        expr: changes(process_start_time_seconds[15m]) > 3 and on (job, instance) idgen_ready
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in 15 minutes."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgendown

      - alert: IdgenClockWrong
        # On default settings, the fence after a restore lasts 70 s.
        expr: >-
          count by (job, instance) (
            idgen_clock_behind_seconds > 1
            or increase(idgen_clock_steps_total{direction="forward"}[15m]) > 0
            or rate(idgen_errors_total{status="CLOCK"}[30s]) > 0
          )
          or max by (job) (idgen_fence_seconds_left) > 10 * 60
        for: 45s # a step within the default tolerance is absorbed sooner
        labels: {severity: warning}
        annotations:
          summary: "A clock of {{ or $labels.instance $labels.job }} is behind, has jumped forward, or has put a fence far ahead."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenclockwrong

  # IDs are flowing, but the next fault would do more harm than it needs to.
  - name: idgen-resilience
    rules:
      - alert: IdgenExportOld
        expr: time() - max by (job) (idgen_export_timestamp_seconds) > 36 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has saved no export for 36 hours."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenexportold

      - alert: IdgenDiskFailing
        expr: idgen_disk_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot save its state folder."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgendiskfailing

      - alert: IdgenCannotResume
        expr: count by (job) (idgen_can_resume == 0 and idgen_ready == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the daemons of {{ $labels.job }} could not restart without their store. `idgen status` says why."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgencannotresume

      - alert: IdgenShortReservation
        # The other reasons were chosen, or pass within a second.
        expr: count by (job, reason) (idgen_short_reservation{reason=~"even|fleet"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the daemons of {{ $labels.job }} would outlast their store by less than lease-ttl ({{ $labels.reason }})."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenshortreservation

      - alert: IdgenLogLinesDropped
        expr: increase(idgen_log_lines_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is dropping log lines, because nothing reads them."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenloglinesdropped

  - name: idgen-headroom
    rules:
      - alert: IdgenOverloaded
        expr: >-
          count by (job, instance) (
            rate(idgen_wait_seconds_total[5m]) > 0.5
            or rate(idgen_errors_total{status="BUSY"}[2m]) > 0
            or increase(idgen_connections_refused_total[15m]) > 0
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Callers of {{ $labels.instance }} wait for much of their time, or are turned away."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenoverloaded

      - alert: IdgenNumbersRunningOut
        # A daemon that holds all it may have was pinned to those numbers on purpose.
        expr: max by (job) (idgen_numbers_in_use / idgen_numbers_allowed unless idgen_numbers_held == idgen_numbers_allowed) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} uses {{ $value | humanizePercentage }} of its machine numbers."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgennumbersrunningout

      - alert: IdgenCounterRunningOut
        # Without the token, these ratios are rounded down to a multiple of 0.05.
        expr: >-
          label_replace(max by (job, name) (idgen_sequence_used_ratio), "of", "values", "", "") >= 0.8
          or label_replace(max by (job, name) (idgen_pool_used_ratio), "of", "keys", "", "") >= 0.8
          or label_replace(max by (job, name) (idgen_scopes_used_ratio), "of", "scopes", "", "") >= 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} has used {{ $value | humanizePercentage }} of the {{ $labels.of }} that it may have."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgencounterrunningout

      - alert: IdgenTimeRunningOut
        expr: min by (job) (idgen_years_left) < 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The time field of {{ $labels.job }} runs out within a year."
          runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgentimerunningout
