# Prometheus's rules for the server's /metrics. All but the first need the server's setting `audit`.
groups:
  - name: rackwright
    rules:
      - alert: RackwrightJobAwaitsReview
        expr: rackwright_jobs_awaiting_review > 0
        for: 1h
        annotations: {summary: "{{ $value }} job(s) wait for a reviewer"}
      - alert: RackwrightAddressShared
        expr: rackwright_audit_findings{kind="shared"} > 0
        annotations: {summary: "Two owners use one address"}
      - alert: RackwrightDrift
        expr: rackwright_audit_findings{kind="drift"} > 0
        for: 30m
        annotations: {summary: "{{ $value }} thing(s) differ from what their resources ask for"}
      - alert: RackwrightPoolNearlyFull
        expr: rackwright_pool_addresses_used / rackwright_pool_addresses_size > 0.9
        annotations: {summary: "The pool {{ $labels.pool }} is over 90% full"}
      - alert: RackwrightAuditFails
        expr: rackwright_audit_success == 0 or time() - rackwright_audit_timestamp_seconds > 86400
        for: 30m
        annotations: {summary: "The audit cannot read the whole site, or has not run for a day"}
