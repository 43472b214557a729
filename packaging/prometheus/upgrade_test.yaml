# Run with: promtool test rules upgrade_test.yaml
# This case lasts a day, so it is evaluated less often than the others.
rule_files: [alerts.yaml]
evaluation_interval: 1h
tests:
  - name: the upgrade is not due in a mixed fleet, or in an upgraded one
    interval: 1h
    input_series:
      - {series: 'idgen_ready{job="idgen",instance="a"}', values: 1x25}
      - {series: 'idgen_fleet_format{job="idgen",instance="a"}', values: 1x25}
      - {series: 'idgen_ready{job="idgen-mixed",instance="new"}', values: 1x25}
      - {series: 'idgen_fleet_format{job="idgen-mixed",instance="new"}', values: 1x25}
      - {series: 'idgen_ready{job="idgen-mixed",instance="old"}', values: 1x25}
      - {series: 'idgen_ready{job="idgen-eu",instance="b"}', values: 1x25}
      - {series: 'idgen_fleet_format{job="idgen-eu",instance="b"}', values: 2x25}
    alert_rule_test:
      - alertname: IdgenFleetUpgradeDue
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: warning, job: idgen}
            exp_annotations: {summary: "idgen is still in format 1. Run `idgen fleet upgrade`."}
