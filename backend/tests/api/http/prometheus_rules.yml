# For `promtool test rules`. Server a has every trouble, and server b is only busy.
rule_files: [../../../../deploy/prometheus/rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="pgvac", instance="one"}', values: 1x20 0x20}
      - {series: 'up{job="pgvac", instance="two"}', values: 0x40}
      - {series: 'pgvac_server_up{server="a"}', values: 0x20}
      - {series: 'pgvac_server_up{server="b"}', values: 1x17 0x2}
      - {series: 'pgvac_wraparound_limit{server="a", counter="xid"}', values: 2000x20}
      - {series: 'pgvac_wraparound_limit{server="a", counter="members"}', values: 4000x20}
      - {series: 'pgvac_wraparound_limit{server="b", counter="xid"}', values: 2000x20}
      - {series: 'pgvac_wraparound_used{server="a", counter="xid"}', values: 1000x20}
      - {series: 'pgvac_wraparound_used{server="a", counter="members"}', values: 3900x20}
      - {series: 'pgvac_wraparound_used{server="b", counter="xid"}', values: 210x20}
      - {series: 'pgvac_wraparound_left_seconds{server="a", counter="xid"}', values: 50000x20}
      - {series: 'pgvac_wraparound_left_seconds{server="b", counter="xid"}', values: 80000x20}
      - {series: 'pgvac_wraparound_freezing_seconds{server="a", counter="xid"}', values: 30000x20}
      - {series: 'pgvac_wraparound_freezing_seconds{server="b", counter="xid"}', values: 3000x20}
      - {series: 'pgvac_horizon_held_seconds{server="a"}', values: 3000+60x20}
      - {series: 'pgvac_horizon_held_seconds{server="b"}', values: 0+60x20}
      - {series: 'pgvac_lock_victims{server="a"}', values: 5x20}
      - {series: 'pgvac_lock_victims{server="b"}', values: 1x20}
      - {series: 'pgvac_jobs_ended_total{server="a", state="failed"}', values: 0x15 1x5}
      - {series: 'pgvac_jobs_ended_total{server="b", state="failed"}', values: 7x20}
      - {series: 'pgvac_expiries_late{server="a"}', values: 1x20}
      - {series: 'pgvac_expiries_late{server="b"}', values: 0x17 1x2}
      - {series: 'pgvac_blind_spots{server="a", kind="lost"}', values: 1x20}
      - {series: 'pgvac_blind_spots{server="b", kind="optional"}', values: 2x20}
      - {series: 'pgvac_rule_findings{server="a", rule="autovacuum_off", severity="critical"}', values: 1x20}
      - {series: 'pgvac_rule_findings{server="a", rule="abandoned_slot", severity="critical"}', values: 1x20}
      - {series: 'pgvac_rule_findings{server="b", rule="abandoned_slot", severity="warning"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname, server) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PgvacServerNotWatched", server="a"}', value: 1}
          - {labels: '{alertname="PgvacMonitoringLost", server="a"}', value: 1}
          - {labels: '{alertname="PgvacCriticalFinding", server="a"}', value: 2}
          - {labels: '{alertname="PgvacWraparoundNear", server="a"}', value: 2}
          - {labels: '{alertname="PgvacFreezingTooSlow", server="a"}', value: 1}
          - {labels: '{alertname="PgvacHorizonHeld", server="a"}', value: 1}
          - {labels: '{alertname="PgvacLockPileUp", server="a"}', value: 1}
          - {labels: '{alertname="PgvacJobFailed", server="a"}', value: 1}
          - {labels: '{alertname="PgvacExpiryLate", server="a"}', value: 1}
      - expr: count(ALERTS{alertstate="firing", alertname="PgvacConsoleDown"})
        eval_time: 30m
        exp_samples: [{labels: '{}', value: 1}]

  # After 5 minutes both servers' findings go: one is fixed, and the other server cannot be read any more.
  - interval: 1m
    input_series:
      - {series: 'pgvac_rule_findings{server="fixed", rule="lock_chain", severity="critical"}', values: 1x5 stale}
      - {series: 'pgvac_alerts_firing{server="fixed", rule="lock_chain", severity="critical"}', values: 1x6 stale}
      - {series: 'pgvac_rule_findings{server="down", rule="lock_chain", severity="critical"}', values: 1x5 stale}
      - {series: 'pgvac_alerts_firing{server="down", rule="lock_chain", severity="critical"}', values: 1x20}
      - {series: 'pgvac_alerts_firing{server="down", rule="lost_monitoring", severity="critical"}', values: _x6 1x14}
    promql_expr_test:
      - expr: count by (server) (ALERTS{alertname="PgvacCriticalFinding", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{server="down"}', value: 1}]
