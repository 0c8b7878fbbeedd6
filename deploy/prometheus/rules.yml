# Consoles that share a store report the same servers, so each rule takes the worst figure over them.
groups:
  - name: pgvac
    rules:
      - alert: PgvacConsoleDown
        expr: max(up{job="pgvac"}) == 0 or absent(up{job="pgvac"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No pgvac console answers.

      - alert: PgvacServerNotWatched
        expr: max by (server, server_id) (pgvac_server_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: pgvac cannot reach {{ $labels.server }}.

      - alert: PgvacMonitoringLost
        expr: max by (server, server_id) (pgvac_blind_spots{kind="lost"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: pgvac has lost sight of part of {{ $labels.server }}. Its Overview says what.

      # This covers every rule. pgvac's own alert keeps it firing while pgvac cannot see whether the finding has ended.
      - alert: PgvacCriticalFinding
        expr: >-
          max by (server, server_id, rule) (pgvac_rule_findings{severity="critical"}) > 0
          or max by (server, server_id, rule) (pgvac_alerts_firing{severity="critical", rule!="lost_monitoring"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.server }} has a critical finding of the rule {{ $labels.rule }}."

      # The fraction used covers a counter whose rate is not known yet.
      - alert: PgvacWraparoundNear
        expr: >-
          min by (server, server_id, counter) (pgvac_wraparound_left_seconds) < 86400
          and max by (server, server_id, counter) (pgvac_wraparound_used / pgvac_wraparound_limit) > 0.25
          or max by (server, server_id, counter) (pgvac_wraparound_used / pgvac_wraparound_limit) > 0.8
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.server }} is close to running out of {{ $labels.counter }}."

      - alert: PgvacFreezingTooSlow
        expr: max by (server, server_id, counter) (pgvac_wraparound_freezing_seconds / pgvac_wraparound_left_seconds) > 0.5
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Freezing on {{ $labels.server }} needs over half of the time that is left.

      - alert: PgvacHorizonHeld
        expr: max by (server, server_id) (pgvac_horizon_held_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: Something has held back vacuum on {{ $labels.server }} for over an hour.

      - alert: PgvacLockPileUp
        expr: max by (server, server_id) (pgvac_lock_victims) >= 3
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Sessions are queued behind a vacuum on {{ $labels.server }}.

      - alert: PgvacJobFailed
        expr: max by (server, server_id) (increase(pgvac_jobs_ended_total{state=~"failed|interrupted"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A job on {{ $labels.server }} failed or was interrupted.

      - alert: PgvacExpiryLate
        expr: max by (server, server_id) (pgvac_expiries_late) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A temporary change on {{ $labels.server }} has not ended.
