# Example Prometheus alerts. The ten minutes suit the default interval: keep them at several intervals.
# If the scraper sets a label named cluster, Prometheus renames ours to exported_cluster. These work either way.
groups:
- name: reconcile
  rules:
  - alert: ReconcileIsNotFinishing
    expr: >-
      time() - max by (cluster, exported_cluster, reconciler) (reconcile_last_success_timestamp_seconds) > 600
      or max by (cluster, exported_cluster, reconciler) (reconcile_job_complete) == 0
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: >-
        {{ $labels.reconciler }} cannot finish a pass on {{ or $labels.exported_cluster $labels.cluster }}:
        run reconcile doctor
  - alert: ReconcileHasNoLeader
    expr: absent(reconcile_leader == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No reconcile process is running and holding the lease
  - alert: ReconcileLacksAShard
    expr: >-
      sum by (cluster, installation) (max by (cluster, installation, shard) (
        (reconcile_shards > bool 0) * ignoring (installation, shard) group_left reconcile_leader
      )) < max by (cluster, installation) (reconcile_shards)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: A shard of {{ $labels.installation }} has no leader, so its clusters are not served
  - alert: ReconcileCannotRevokeOrDelete
    expr: >-
      sum by (cluster, exported_cluster, reconciler, reason) (reconcile_problems{reason=~"NotRevoked|TooManyDeletes"}) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: >-
        {{ $labels.reason }} for {{ $labels.reconciler }} on {{ or $labels.exported_cluster $labels.cluster }}
        needs a person
  - alert: ReconcileCannotFindTheFleet
    expr: max by (cluster) (reconcile_problems{reason="DiscoveryFailed"}) > 0
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: A source of discover cannot be read, so its clusters are not served
  - alert: ReconcileHasErrors
    expr: sum by (cluster, exported_cluster, reconciler, reason) (reconcile_problems{severity="error"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $labels.reason }} for {{ $labels.reconciler }} on {{ or $labels.exported_cluster $labels.cluster }}:
        see the log
  - alert: ReconcileCertificateExpires
    expr: >-
      min by (cluster, exported_cluster, name, subject) (reconcile_certificate_expiry_timestamp_seconds) - time()
      < 14 * 86400
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $labels.subject }} in {{ $labels.name }} on {{ or $labels.exported_cluster $labels.cluster }}
        expires within 14 days
