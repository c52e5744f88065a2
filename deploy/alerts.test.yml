# `promtool test rules deploy/alerts.test.yml`: a healthy server raises nothing, and a sick one each alert.
rule_files: [alerts.yml]
tests:
  - name: healthy, after old trouble
    interval: 30s
    input_series:
      - {series: 'up{job="cyclesd", instance="a"}', values: 1x200}
      - {series: 'up{job="other", instance="b"}', values: 0x200}
      - {series: 'http_server_requests_seconds_count{job="cyclesd", uri="/v1/decide", status="200"}', values: 0+3000x200}
      - {series: 'http_server_requests_seconds_count{job="cyclesd", uri="/v1/decide", status="409"}', values: 0+3000x200}
      - {series: 'http_server_requests_seconds_count{job="cyclesd", uri="/v1/decide", status="503"}', values: 0+1x200}
      - {series: 'cycles_admin_audit_writes_total{outcome="error"}', values: 4x200}
      - {series: 'cycles_maintenance_runs_total{exported_job="store_watch", outcome="failed"}', values: 9x200}
      - {series: 'cycles_reservations_quarantined_total{tenant="acme"}', values: 1x200}
      - {series: 'cycles_webhook_subscription_auto_disabled_total{tenant="acme"}', values: 1x200}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 90m, exp_samples: []}

  - name: sick
    interval: 30s
    input_series:
      - {series: 'up{job="cyclesd", instance="a"}', values: 0x80}
      - {series: 'http_server_requests_seconds_count{job="cyclesd", uri="/v1/decide", status="401"}', values: 0+90x80}
      - {series: 'http_server_requests_seconds_count{job="cyclesd", uri="/v1/decide", status="503"}', values: 0+9x80}
      - {series: 'http_server_requests_seconds_bucket{job="cyclesd", method="POST", uri="/v1/reservations", le="0.25"}', values: 0+90x80}
      - {series: 'http_server_requests_seconds_bucket{job="cyclesd", method="POST", uri="/v1/reservations", le="0.5"}', values: 0+99x80}
      - {series: 'http_server_requests_seconds_bucket{job="cyclesd", method="POST", uri="/v1/reservations", le="+Inf"}', values: 0+99x80}
      - {series: 'cycles_admin_audit_writes_total{job="cyclesd", outcome="error"}', values: 0x70 1x10}
      - {series: 'cycles_admin_audit_writes_total{job="cyclesd", outcome="rate-limited"}', values: 0+90x80}
      - {series: 'cycles_maintenance_runs_total{exported_job="store_watch", outcome="failed"}', values: 0+30x80}
      - {series: 'cycles_maintenance_runs_total{exported_job="retention", outcome="failed"}', values: 0+1x80}
      - {series: 'cycles_reservations_quarantined_total{tenant="acme"}', values: _x70 1x10}
      - {series: 'cycles_webhook_delivery_attempts_total{tenant="acme"}', values: 0+3x80}
      - {series: 'cycles_webhook_delivery_failed_total{tenant="acme", reason="http_5xx"}', values: 0+2x80}
      - {series: 'cycles_webhook_subscription_auto_disabled_total{tenant="acme"}', values: _x70 1x10}
      - {series: 'cyclesd_storage_limited_total{tenant="acme"}', values: _x70 1x10}
      - {series: 'process_open_fds{job="cyclesd"}', values: 900x80}
      - {series: 'process_max_fds{job="cyclesd"}', values: 1024x80}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="CyclesdDown"}', value: 1}
          - {labels: '{alertname="CyclesdStoreUnreachable"}', value: 1}
          - {labels: '{alertname="CyclesdServerErrors"}', value: 1}
          - {labels: '{alertname="CyclesdAuditEntriesLost"}', value: 1}
          - {labels: '{alertname="CyclesdReservesSlow"}', value: 1}
          - {labels: '{alertname="CyclesdBackgroundJobFailing"}', value: 1}
          - {labels: '{alertname="CyclesdHoldSetAside"}', value: 1}
          - {labels: '{alertname="CyclesdStorageLimited"}', value: 1}
          - {labels: '{alertname="CyclesdWebhooksFailing"}', value: 1}
          - {labels: '{alertname="CyclesdWebhookDisabled"}', value: 1}
          - {labels: '{alertname="CyclesdSignInFailures"}', value: 1}
          - {labels: '{alertname="CyclesdFilesRunningOut"}', value: 1}
