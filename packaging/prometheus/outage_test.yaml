# Run with: promtool test rules outage_test.yaml
# These cases list every alert that fires, of any name, while a fleet of five has lost its store.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: hours in hand raise one warning, and the last half hour pages
    interval: 1m
    input_series:
      - {series: 'idgen_store_up{job="idgen",instance="a"}', values: 1 0x340}
      - {series: 'idgen_ready{job="idgen",instance="a"}', values: 1x341}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="a"}', values: 21600-60x341}
      - {series: 'idgen_store_up{job="idgen",instance="b"}', values: 1 0x340}
      - {series: 'idgen_ready{job="idgen",instance="b"}', values: 1x341}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="b"}', values: 21600-60x341}
      - {series: 'idgen_store_up{job="idgen",instance="c"}', values: 1 0x340}
      - {series: 'idgen_ready{job="idgen",instance="c"}', values: 1x341}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="c"}', values: 21600-60x341}
      - {series: 'idgen_store_up{job="idgen",instance="d"}', values: 1 0x340}
      - {series: 'idgen_ready{job="idgen",instance="d"}', values: 1x341}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="d"}', values: 21600-60x341}
      - {series: 'idgen_store_up{job="idgen",instance="e"}', values: 1 0x340}
      - {series: 'idgen_ready{job="idgen",instance="e"}', values: 1x341}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="e"}', values: 21600-60x341}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="IdgenStoreDown",severity="warning"}', value: 1}
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 5h29m
        exp_samples:
          - {labels: '{alertname="IdgenStoreDown",severity="warning"}', value: 1}
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 5h31m
        exp_samples:
          - {labels: '{alertname="IdgenStoreDown",severity="warning"}', value: 1}
          - {labels: '{alertname="IdgenStoreDown",severity="critical"}', value: 5}

  - name: only the daemon with a short reservation pages
    interval: 1m
    input_series:
      - {series: 'idgen_store_up{job="idgen",instance="a"}', values: 1 0x9}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="a"}', values: 21600-60x10}
      - {series: 'idgen_store_up{job="idgen",instance="b"}', values: 1 0x9}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="b"}', values: 21600-60x10}
      - {series: 'idgen_store_up{job="idgen",instance="c"}', values: 1 0x9}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="c"}', values: 21600-60x10}
      - {series: 'idgen_store_up{job="idgen",instance="d"}', values: 1 0x9}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="d"}', values: 21600-60x10}
      - {series: 'idgen_store_up{job="idgen",instance="e"}', values: 1 0x9}
      - {series: 'idgen_lease_seconds_left{job="idgen",instance="e"}', values: 300-60x5 0x4}
      - {series: 'idgen_ready{job="idgen",instance="e"}', values: 1x4 0x5}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="IdgenStoreDown",severity="warning"}', value: 1}
          - {labels: '{alertname="IdgenStoreDown",severity="critical"}', value: 1}
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="IdgenStoreDown",severity="warning"}', value: 1}
          - {labels: '{alertname="IdgenNotReady",severity="critical"}', value: 1}
