# Run with: promtool test rules alerts_test.yaml
# Each case has a fault that must fire, and a near miss that must stay quiet.
rule_files: [alerts.yaml]
evaluation_interval: 10s
tests:
  - name: an outage fires and an election does not
    interval: 10s
    input_series:
      - {series: 'idgen_store_up{job="idgen",instance="a"}', values: 1 0 0 0}
      - {series: 'idgen_store_up{job="idgen-eu",instance="b"}', values: 1 1 0 0}
    alert_rule_test:
      - alertname: IdgenStoreDown
        eval_time: 30s
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen}
            exp_annotations:
              summary: "1 of the daemons of idgen cannot reach their store. Mend it before their leases run out."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenstoredown

  - name: a short lease fires only while the store is away
    interval: 10s
    input_series:
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="a"}', values: 35 25 15}
      - {series: 'idgen_store_up{job="idgen",instance="a"}', values: 0 0 0}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="b"}', values: 3 3 3}
      - {series: 'idgen_store_up{job="idgen",instance="b"}', values: 1 1 1}
    alert_rule_test:
      - alertname: IdgenStoreDown
        eval_time: 20s
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen, instance: a}
            exp_annotations:
              summary: "a stops issuing IDs in 15s unless its store returns."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenstoredown
          - exp_labels: {severity: warning, job: idgen}
            exp_annotations:
              summary: "1 of the daemons of idgen cannot reach their store. Mend it before their leases run out."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenstoredown

  - name: another job's targets do not count
    interval: 10s
    input_series:
      - {series: 'up{job="idgen",instance="a"}', values: 0x6}
      - {series: 'up{job="node",instance="b"}', values: 0x6}
    alert_rule_test:
      - alertname: IdgenDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen, instance: a}
            exp_annotations:
              summary: "a does not answer scrapes."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgendown

  - name: another program's restarts do not count
    interval: 10s
    input_series:
      - {series: 'process_start_time_seconds{job="idgen",instance="a"}', values: 1+1x4}
      - {series: 'idgen_ready{job="idgen",instance="a"}', values: 1x4}
      - {series: 'process_start_time_seconds{job="idgen",instance="b"}', values: 1+1x4}
    alert_rule_test:
      - alertname: IdgenDown
        eval_time: 40s
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, instance: a}
            exp_annotations:
              summary: "a restarted 4 times in 15 minutes."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgendown

  - name: a daemon pinned to one number does not fire
    interval: 10s
    input_series:
      - {series: 'idgen_numbers_in_use{job="idgen",instance="a"}', values: 90x70}
      - {series: 'idgen_numbers_allowed{job="idgen",instance="a"}', values: 100x70}
      - {series: 'idgen_numbers_held{job="idgen",instance="a"}', values: 1x70}
      - {series: 'idgen_numbers_in_use{job="idgen-pinned",instance="b"}', values: 1x70}
      - {series: 'idgen_numbers_allowed{job="idgen-pinned",instance="b"}', values: 1x70}
      - {series: 'idgen_numbers_held{job="idgen-pinned",instance="b"}', values: 1x70}
    alert_rule_test:
      - alertname: IdgenNumbersRunningOut
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen}
            exp_annotations:
              summary: "idgen uses 90% of its machine numbers."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgennumbersrunningout

  - name: only the last year fires
    interval: 10s
    input_series:
      - {series: 'idgen_years_left{job="idgen",instance="a"}', values: 0.9x70}
      - {series: 'idgen_years_left{job="idgen-eu",instance="b"}', values: 1.1x70}
    alert_rule_test:
      - alertname: IdgenTimeRunningOut
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen}
            exp_annotations:
              summary: "The time field of idgen runs out within a year."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgentimerunningout

  - name: a lease of seconds does not sit out an election, and one of a minute does
    interval: 10s
    input_series:
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="a"}', values: 25 25 25 15}
      - {series: 'idgen_store_up{job="idgen",instance="a"}', values: 1 1 1 0}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="b"}', values: 60 60 50 40}
      - {series: 'idgen_store_up{job="idgen",instance="b"}', values: 1 1 0 0}
    alert_rule_test:
      - alertname: IdgenStoreDown
        eval_time: 30s
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen, instance: a}
            exp_annotations:
              summary: "a stops issuing IDs in 15s unless its store returns."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenstoredown

  - name: a disk that recovers does not fire
    interval: 1m
    input_series:
      - {series: 'idgen_disk_up{job="idgen",instance="a"}', values: 0x3}
      - {series: 'idgen_disk_up{job="idgen",instance="b"}', values: 0 1 0 0}
    alert_rule_test:
      - alertname: IdgenDiskFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, instance: a}
            exp_annotations:
              summary: "a cannot save its state folder."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgendiskfailing

  - name: only recently dropped lines count
    interval: 1m
    input_series:
      - {series: 'idgen_log_lines_dropped_total{job="idgen",instance="a"}', values: 0 0 5}
      - {series: 'idgen_log_lines_dropped_total{job="idgen",instance="b"}', values: 5 5 5}
    alert_rule_test:
      - alertname: IdgenLogLinesDropped
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, instance: a}
            exp_annotations:
              summary: "a is dropping log lines, because nothing reads them."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenloglinesdropped

  - name: a lasting refusal fires, and a start or a single refusal does not
    interval: 10s
    input_series:
      - {series: 'idgen_ready{job="idgen",instance="a"}', values: 0x9}
      - {series: 'idgen_ready{job="idgen",instance="b"}', values: 1x6 0x2}
      - {series: 'idgen_errors_total{job="idgen",instance="c",status="NO_LEASE"}', values: 0+1x9}
      - {series: 'idgen_errors_total{job="idgen",instance="d",status="NO_LEASE"}', values: 0x3 1x5}
    alert_rule_test:
      - alertname: IdgenNotReady
        eval_time: 80s
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen, instance: a}
            exp_annotations:
              summary: "a cannot issue IDs. `idgen status` says why."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgennotready
          - exp_labels: {severity: critical, job: idgen, instance: c}
            exp_annotations:
              summary: "c cannot issue IDs. `idgen status` says why."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgennotready

  - name: a block fires once for its fleet, and a roll call does not
    interval: 10s
    input_series:
      - {series: 'idgen_blocked{job="idgen",instance="a"}', values: 1x6}
      - {series: 'idgen_blocked{job="idgen",instance="b"}', values: 1x6}
      - {series: 'idgen_store_trusted{job="idgen-eu",instance="eu"}', values: 1x3 0x2}
      - {series: 'idgen_store_up{job="idgen-eu",instance="eu"}', values: 1x6}
    alert_rule_test:
      - alertname: IdgenStoreUntrusted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen}
            exp_annotations:
              summary: "The store of idgen has no fleet, or may have lost writes. `idgen status` names the command that it waits for."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenstoreuntrusted

  - name: a store that nobody vouches for fires, and one that was never reached does not
    interval: 10s
    input_series:
      - {series: 'idgen_store_trusted{job="idgen",instance="a"}', values: 0x6}
      - {series: 'idgen_store_up{job="idgen",instance="a"}', values: 1x6}
      - {series: 'idgen_store_trusted{job="idgen-eu",instance="eu"}', values: 0x6}
      - {series: 'idgen_store_up{job="idgen-eu",instance="eu"}', values: 0x6}
    alert_rule_test:
      - alertname: IdgenStoreUntrusted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen}
            exp_annotations:
              summary: "The store of idgen has no fleet, or may have lost writes. `idgen status` names the command that it waits for."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenstoreuntrusted

  - name: failing counters page once for their fleet, but not for one refusal or beside a block
    interval: 10s
    input_series:
      - {series: 'idgen_counters_failing{job="idgen",instance="a"}', values: 1x10}
      - {series: 'idgen_counters_failing{job="idgen",instance="b"}', values: 1x10}
      - {series: 'idgen_counters_failing{job="idgen-us",instance="c"}', values: 0x3 1x6}
      - {series: 'idgen_counters_failing{job="idgen-eu",instance="eu"}', values: 1x10}
      - {series: 'idgen_blocked{job="idgen-eu",instance="eu"}', values: 1x10}
    alert_rule_test:
      - alertname: IdgenCountersFailing
        eval_time: 100s
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen}
            exp_annotations:
              summary: "2 of the daemons of idgen refuse sequence values or keys. `idgen status` names the counters and the cause."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgencountersfailing

  - name: each sign of a wrong clock fires, and an absorbed step or the fence after a restore does not
    interval: 10s
    input_series:
      - {series: 'idgen_clock_behind_seconds{job="idgen",instance="a"}', values: 90x9}
      - {series: 'idgen_clock_steps_total{job="idgen",instance="b",direction="forward"}', values: 0 1x8}
      - {series: 'idgen_errors_total{job="idgen",instance="c",status="CLOCK"}', values: 0+1x9}
      - {series: 'idgen_fence_seconds_left{job="idgen",instance="a"}', values: 7200x9}
      - {series: 'idgen_clock_behind_seconds{job="idgen-eu",instance="eu"}', values: 10 5 0x7}
      - {series: 'idgen_clock_steps_total{job="idgen-eu",instance="eu",direction="back"}', values: 0 1x8}
      - {series: 'idgen_fence_seconds_left{job="idgen-eu",instance="eu"}', values: 70x9}
    alert_rule_test:
      - alertname: IdgenClockWrong
        eval_time: 80s
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen}
            exp_annotations:
              summary: "A clock of idgen is behind, has jumped forward, or has put a fence far ahead."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenclockwrong
          - exp_labels: {severity: warning, job: idgen, instance: a}
            exp_annotations:
              summary: "A clock of a is behind, has jumped forward, or has put a fence far ahead."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenclockwrong
          - exp_labels: {severity: warning, job: idgen, instance: b}
            exp_annotations:
              summary: "A clock of b is behind, has jumped forward, or has put a fence far ahead."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenclockwrong
          - exp_labels: {severity: warning, job: idgen, instance: c}
            exp_annotations:
              summary: "A clock of c is behind, has jumped forward, or has put a fence far ahead."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenclockwrong

  - name: each sign of overload fires, and a little waiting, old refusals or callers' mistakes do not
    interval: 1m
    input_series:
      - {series: 'idgen_wait_seconds_total{job="idgen",instance="a"}', values: 0+54x12}
      - {series: 'idgen_errors_total{job="idgen",instance="b",status="BUSY"}', values: 0+6x12}
      - {series: 'idgen_connections_refused_total{job="idgen",instance="c"}', values: 0 0 5x10}
      - {series: 'idgen_wait_seconds_total{job="idgen",instance="d"}', values: 0+6x12}
      - {series: 'idgen_connections_refused_total{job="idgen",instance="d"}', values: 5x12}
      - {series: 'idgen_errors_total{job="idgen",instance="d",status="BAD_REQUEST"}', values: 0+6x12}
    alert_rule_test:
      - alertname: IdgenOverloaded
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, instance: a}
            exp_annotations:
              summary: "Callers of a wait for much of their time, or are turned away."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenoverloaded
          - exp_labels: {severity: warning, job: idgen, instance: b}
            exp_annotations:
              summary: "Callers of b wait for much of their time, or are turned away."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenoverloaded
          - exp_labels: {severity: warning, job: idgen, instance: c}
            exp_annotations:
              summary: "Callers of c wait for much of their time, or are turned away."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenoverloaded

  - name: each sequence, pool and family is judged alone
    interval: 1m
    input_series:
      - {series: 'idgen_sequence_used_ratio{job="idgen",instance="a",name="orders"}', values: 0.85x11}
      - {series: 'idgen_pool_used_ratio{job="idgen",instance="a",name="links"}', values: 0.95x11}
      - {series: 'idgen_scopes_used_ratio{job="idgen",instance="a",name="orders"}', values: 0.8x11}
      - {series: 'idgen_sequence_used_ratio{job="idgen",instance="a",name="invoices"}', values: 0.75x11}
      - {series: 'idgen_pool_used_ratio{job="idgen",instance="a",name="codes"}', values: 0.75x11}
      - {series: 'idgen_scopes_used_ratio{job="idgen",instance="a",name="invoices"}', values: 0.75x11}
    alert_rule_test:
      - alertname: IdgenCounterRunningOut
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, name: orders, of: values}
            exp_annotations:
              summary: "orders has used 85% of the values that it may have."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgencounterrunningout
          - exp_labels: {severity: warning, job: idgen, name: links, of: keys}
            exp_annotations:
              summary: "links has used 95% of the keys that it may have."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgencounterrunningout
          - exp_labels: {severity: warning, job: idgen, name: orders, of: scopes}
            exp_annotations:
              summary: "orders has used 80% of the scopes that it may have."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgencounterrunningout

  - name: a daemon without a lease has nothing to resume
    interval: 1m
    input_series:
      - {series: 'idgen_can_resume{job="idgen",instance="a"}', values: 0x11}
      - {series: 'idgen_ready{job="idgen",instance="a"}', values: 1x11}
      - {series: 'idgen_can_resume{job="idgen",instance="b"}', values: 1x11}
      - {series: 'idgen_ready{job="idgen",instance="b"}', values: 1x11}
      - {series: 'idgen_can_resume{job="idgen",instance="c"}', values: 0x11}
      - {series: 'idgen_ready{job="idgen",instance="c"}', values: 0x11}
    alert_rule_test:
      - alertname: IdgenCannotResume
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen}
            exp_annotations:
              summary: "1 of the daemons of idgen could not restart without their store. `idgen status` says why."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgencannotresume

  - name: a reservation that is short by choice does not fire
    interval: 1m
    input_series:
      - {series: 'idgen_short_reservation{job="idgen",instance="a",reason="even"}', values: 1x16}
      - {series: 'idgen_short_reservation{job="idgen",instance="b",reason="pinned"}', values: 1x16}
      - {series: 'idgen_short_reservation{job="idgen",instance="c",reason="setting"}', values: 1x16}
    alert_rule_test:
      - alertname: IdgenShortReservation
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, reason: even}
            exp_annotations:
              summary: "1 of the daemons of idgen would outlast their store by less than lease-ttl (even)."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenshortreservation

  - name: one recent export is enough for a fleet
    interval: 1m
    input_series:
      - {series: 'idgen_export_timestamp_seconds{job="idgen",instance="a"}', values: -130000x16}
      - {series: 'idgen_export_timestamp_seconds{job="idgen-eu",instance="eu1"}', values: -130000x16}
      - {series: 'idgen_export_timestamp_seconds{job="idgen-eu",instance="eu2"}', values: -86400x16}
    alert_rule_test:
      - alertname: IdgenExportOld
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen}
            exp_annotations:
              summary: "idgen has saved no export for 36 hours."
              runbook_url: file:///usr/share/doc/idgen/monitoring.md#idgenexportold
