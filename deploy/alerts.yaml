# Example Prometheus alerts. The ten minutes suit the default interval: keep them at several intervals.
groups:
- name: reconcile
  rules:
  - alert: ReconcileIsNotFinishing
    expr: >-
      time() - max by (cluster, reconciler) (reconcile_last_success_timestamp_seconds) > 600
      or max by (cluster, reconciler) (reconcile_job_complete) == 0
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.reconciler }} cannot finish a pass on {{ $labels.cluster }}: run reconcile doctor"
  - alert: ReconcileHasNoLeader
    expr: absent(reconcile_leader == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No reconcile process is running and holding the lease
  - alert: ReconcileCannotRevokeOrDelete
    expr: sum by (cluster, reconciler, reason) (reconcile_problems{reason=~"NotRevoked|TooManyDeletes"}) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.reason }} for {{ $labels.reconciler }} on {{ $labels.cluster }} needs a person"
  - alert: ReconcileHasErrors
    expr: sum by (cluster, reconciler, reason) (reconcile_problems{severity="error"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.reason }} for {{ $labels.reconciler }} on {{ $labels.cluster }}: see the log"
  - alert: ReconcileCertificateExpires
    expr: min by (cluster, name, subject) (reconcile_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.subject }} in {{ $labels.name }} on {{ $labels.cluster }} expires within 14 days"
