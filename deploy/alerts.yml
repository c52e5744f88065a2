# Prometheus rules for cyclesd. They expect both ports of every replica to be scraped, by jobs whose
# names begin with "cycles". docs/operations.md says what to do about each.
groups:
  - name: cyclesd
    rules:
      - alert: CyclesdDown
        expr: up{job=~"cycles.*"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"

      # Prometheus renames the series' own `job` label to `exported_job`.
      - alert: CyclesdStoreUnreachable
        expr: |
          sum by (instance) (rate(cycles_maintenance_runs_total{exported_job="store_watch", outcome="failed"}[1m])) > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot read its store"

      - alert: CyclesdServerErrors
        expr: |
          sum by (job) (rate(http_server_requests_seconds_count{job=~"cycles.*", uri!~"/actuator/.*", status=~"5.."}[5m]))
            / sum by (job) (rate(http_server_requests_seconds_count{job=~"cycles.*", uri!~"/actuator/.*"}[5m]))
          > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }} answers {{ $value | humanizePercentage }} of requests with 5xx"

      - alert: CyclesdAuditEntriesLost
        expr: sum by (instance) (increase(cycles_admin_audit_writes_total{outcome="error"}[10m])) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} could not store the audit entries of refused requests"

      - alert: CyclesdReservesSlow
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (
            rate(http_server_requests_seconds_bucket{job=~"cycles.*", method="POST", uri="/v1/reservations"}[5m])
          )) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "p99 of reserves on {{ $labels.instance }} is {{ $value | humanizeDuration }}"

      - alert: CyclesdBackgroundJobFailing
        expr: |
          sum by (instance, exported_job) (
            rate(cycles_maintenance_runs_total{exported_job!="store_watch", outcome="failed"}[5m])
          ) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.exported_job }} keeps failing on {{ $labels.instance }}"

      # The series begins with its first hold, an increase that `increase` would miss.
      - alert: CyclesdHoldSetAside
        expr: |
          cycles_reservations_quarantined_total
            unless cycles_reservations_quarantined_total == cycles_reservations_quarantined_total offset 1h
        labels: {severity: ticket}
        annotations:
          summary: "A hold of {{ $labels.tenant }} could not be expired, and its funds stay reserved"

      - alert: CyclesdStorageLimited
        expr: |
          cyclesd_storage_limited_total
            unless cyclesd_storage_limited_total == cyclesd_storage_limited_total offset 1h
        labels: {severity: ticket}
        annotations:
          summary: "Requests of {{ $labels.tenant }} are refused or stored in part, to bound storage"

      - alert: CyclesdWebhooksFailing
        expr: |
          sum by (tenant) (rate(cycles_webhook_delivery_failed_total{reason=~"http_.xx|transport_error"}[15m]))
            / sum by (tenant) (rate(cycles_webhook_delivery_attempts_total[15m]))
          > 0.5
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of webhook attempts for {{ $labels.tenant }} fail"

      - alert: CyclesdWebhookDisabled
        expr: |
          cycles_webhook_subscription_auto_disabled_total
            unless cycles_webhook_subscription_auto_disabled_total
              == cycles_webhook_subscription_auto_disabled_total offset 1h
        labels: {severity: ticket}
        annotations:
          summary: "A subscription of {{ $labels.tenant }} was disabled after repeated failures"

      - alert: CyclesdSignInFailures
        expr: |
          sum by (job) (
            rate(http_server_requests_seconds_count{job=~"cycles.*", status="401"}[5m])
              or rate(cycles_admin_audit_writes_total{outcome="rate-limited"}[5m])
          ) > 5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.job }} refuses {{ $value | humanize }} keys a second"

      - alert: CyclesdFilesRunningOut
        expr: process_open_fds{job=~"cycles.*"} / process_max_fds > 0.8
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors"
