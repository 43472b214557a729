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
            exp_annotations: {summary: "1 of the daemons of idgen cannot reach their store. Mend it before their leases run out."}

  - name: a short lease fires only while the store is away
    interval: 10s
    input_series:
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="a"}', values: 35 25 15}
      - {series: 'idgen_store_up{job="idgen",instance="a"}', values: 0 0 0}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="b"}', values: 3 3 3}
      - {series: 'idgen_store_up{job="idgen",instance="b"}', values: 1 1 1}
    alert_rule_test:
      - alertname: IdgenLeaseRunningOut
        eval_time: 20s
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen, instance: a}
            exp_annotations: {summary: "a stops issuing IDs in 15s unless its store returns."}

  - name: a lasting refusal fires and a start does not
    interval: 10s
    input_series:
      - {series: 'idgen_ready{job="idgen",instance="a"}', values: 0x4}
      - {series: 'idgen_ready{job="idgen",instance="b"}', values: 1 1 1 0 0}
    alert_rule_test:
      - alertname: IdgenNotReady
        eval_time: 40s
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen, instance: a}
            exp_annotations: {summary: "a cannot issue IDs. `idgen status` says why."}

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
            exp_annotations: {summary: "a does not answer scrapes."}

  - name: another program's restarts do not count
    interval: 10s
    input_series:
      - {series: 'process_start_time_seconds{job="idgen",instance="a"}', values: 1+1x4}
      - {series: 'idgen_ready{job="idgen",instance="a"}', values: 1x4}
      - {series: 'process_start_time_seconds{job="idgen",instance="b"}', values: 1+1x4}
    alert_rule_test:
      - alertname: IdgenRestarting
        eval_time: 40s
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, instance: a}
            exp_annotations: {summary: "a restarted 4 times in 15 minutes."}

  - name: a block fires once for its fleet
    interval: 10s
    input_series:
      - {series: 'idgen_blocked{job="idgen",instance="a"}', values: 0 1}
      - {series: 'idgen_blocked{job="idgen",instance="a2"}', values: 0 1}
      - {series: 'idgen_blocked{job="idgen-eu",instance="b"}', values: 0 0}
    alert_rule_test:
      - alertname: IdgenBlocked
        eval_time: 10s
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen}
            exp_annotations: {summary: "The store of idgen went back in time. Sequences and keys wait for `idgen recover`."}

  - name: callers' mistakes do not count
    interval: 10s
    input_series:
      - {series: 'idgen_errors_total{job="idgen",instance="a",status="STORE"}', values: 0+1x40}
      - {series: 'idgen_errors_total{job="idgen",instance="b",status="BAD_REQUEST"}', values: 0+1x40}
    alert_rule_test:
      - alertname: IdgenRefusingRequests
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, instance: a, status: STORE}
            exp_annotations: {summary: "a keeps answering STORE."}

  - name: only recent refusals count
    interval: 10s
    input_series:
      - {series: 'idgen_connections_refused_total{job="idgen",instance="a"}', values: 0 0 5}
      - {series: 'idgen_connections_refused_total{job="idgen",instance="b"}', values: 5 5 5}
    alert_rule_test:
      - alertname: IdgenRefusingConnections
        eval_time: 20s
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, instance: a}
            exp_annotations: {summary: "a has reached max-connections."}

  - name: a step that is absorbed does not fire
    interval: 10s
    input_series:
      - {series: 'idgen_clock_behind_seconds{job="idgen",instance="a"}', values: 90x3}
      - {series: 'idgen_clock_behind_seconds{job="idgen",instance="b"}', values: 10 5 0 0}
    alert_rule_test:
      - alertname: IdgenClockBehind
        eval_time: 30s
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, instance: a}
            exp_annotations: {summary: "The clock of a is 1m 30s behind the IDs it has issued."}

  - name: only a forward step counts
    interval: 10s
    input_series:
      - {series: 'idgen_clock_steps_total{job="idgen",instance="a",direction="forward"}', values: 0 1}
      - {series: 'idgen_clock_steps_total{job="idgen",instance="b",direction="back"}', values: 0 1}
    alert_rule_test:
      - alertname: IdgenClockSteppedForward
        eval_time: 10s
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, instance: a, direction: forward}
            exp_annotations: {summary: "The clock of a jumped forward. Check that it is right."}

  - name: a little waiting does not fire
    interval: 10s
    input_series:
      - {series: 'idgen_wait_seconds_total{job="idgen",instance="a"}', values: 0+9x150}
      - {series: 'idgen_wait_seconds_total{job="idgen",instance="b"}', values: 0+1x150}
    alert_rule_test:
      - alertname: IdgenCallersWaiting
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, instance: a}
            exp_annotations: {summary: "Callers of a spend much of their time waiting for IDs."}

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
            exp_annotations: {summary: "idgen uses 90% of its machine numbers."}

  - name: each sequence is judged alone
    interval: 10s
    input_series:
      - {series: 'idgen_sequence_used_ratio{job="idgen",instance="a",name="orders"}', values: 0.85x70}
      - {series: 'idgen_sequence_used_ratio{job="idgen",instance="b",name="invoices"}', values: 0.75x70}
    alert_rule_test:
      - alertname: IdgenSequenceRunningOut
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, name: orders}
            exp_annotations: {summary: "Sequence orders is 85% used."}

  - name: each pool is judged alone
    interval: 10s
    input_series:
      - {series: 'idgen_pool_used_ratio{job="idgen",instance="a",name="links"}', values: 0.95x70}
      - {series: 'idgen_pool_used_ratio{job="idgen",instance="b",name="codes"}', values: 0.75x70}
    alert_rule_test:
      - alertname: IdgenPoolRunningOut
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, name: links}
            exp_annotations: {summary: "Key pool links is 95% used."}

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
            exp_annotations: {summary: "The time field of idgen runs out within a year."}

  - name: a lease of seconds does not sit out an election, and one of a minute does
    interval: 10s
    input_series:
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="a"}', values: 25 25 25 15}
      - {series: 'idgen_store_up{job="idgen",instance="a"}', values: 1 1 1 0}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="b"}', values: 60 60 50 40}
      - {series: 'idgen_store_up{job="idgen",instance="b"}', values: 1 1 0 0}
    alert_rule_test:
      - alertname: IdgenLeaseRunningOut
        eval_time: 30s
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen, instance: a}
            exp_annotations: {summary: "a stops issuing IDs in 15s unless its store returns."}

  - name: counters that stop in an outage page once for their fleet
    interval: 10s
    input_series:
      - {series: 'idgen_errors_total{job="idgen",instance="a",status="STORE"}', values: 0+1x40}
      - {series: 'idgen_store_up{job="idgen",instance="a"}', values: 0x40}
      - {series: 'idgen_errors_total{job="idgen",instance="b",status="STORE"}', values: 0+1x40}
      - {series: 'idgen_store_up{job="idgen",instance="b"}', values: 0x40}
      - {series: 'idgen_errors_total{job="idgen",instance="c",status="STORE"}', values: 5x40}
      - {series: 'idgen_store_up{job="idgen",instance="c"}', values: 0x40}
    alert_rule_test:
      - alertname: IdgenCountersStopped
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: idgen}
            exp_annotations: {summary: "2 of the daemons of idgen refuse sequence values or keys until their store returns."}
      - alertname: IdgenRefusingRequests
        eval_time: 6m
        exp_alerts: []

  - name: the fence after a restore does not fire
    interval: 10s
    input_series:
      - {series: 'idgen_fence_seconds_left{job="idgen",instance="a"}', values: 7200}
      - {series: 'idgen_fence_seconds_left{job="idgen-eu",instance="b"}', values: 70}
    alert_rule_test:
      - alertname: IdgenFenceFarAhead
        eval_time: 0s
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen}
            exp_annotations: {summary: "A fence keeps new daemons of idgen waiting for 2h 0m 0s."}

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
            exp_annotations: {summary: "a cannot save its state folder."}

  - name: resuming is expected only in format 2
    interval: 1m
    input_series:
      - {series: 'idgen_can_resume{job="idgen",instance="a"}', values: 0x11}
      - {series: 'idgen_fleet_format{job="idgen",instance="a"}', values: 2x11}
      - {series: 'idgen_can_resume{job="idgen",instance="b"}', values: 1x11}
      - {series: 'idgen_fleet_format{job="idgen",instance="b"}', values: 2x11}
      - {series: 'idgen_can_resume{job="idgen-eu",instance="c"}', values: 0x11}
      - {series: 'idgen_fleet_format{job="idgen-eu",instance="c"}', values: 1x11}
    alert_rule_test:
      - alertname: IdgenCannotResume
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen}
            exp_annotations: {summary: "1 of the daemons of idgen could not restart without their store. `idgen status` says why."}

  - name: a reservation that is short by choice does not fire
    interval: 1m
    input_series:
      - {series: 'idgen_short_reservation{job="idgen",instance="a",reason="crowded"}', values: 1x16}
      - {series: 'idgen_numbers_allowed{job="idgen",instance="a"}', values: 1024x16}
      - {series: 'idgen_short_reservation{job="idgen",instance="pinned",reason="crowded"}', values: 1x16}
      - {series: 'idgen_numbers_allowed{job="idgen",instance="pinned"}', values: 1x16}
      - {series: 'idgen_short_reservation{job="idgen",instance="c",reason="setting"}', values: 1x16}
    alert_rule_test:
      - alertname: IdgenShortReservation
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen, reason: crowded}
            exp_annotations: {summary: "1 of the daemons of idgen would outlast their store by less than lease-ttl (crowded)."}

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
            exp_annotations: {summary: "a is dropping log lines, because nothing reads them."}
