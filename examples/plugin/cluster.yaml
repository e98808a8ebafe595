# A stand-in for a cluster, for --from.
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {acme.example/team: shop}}
---
apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ci
  namespace: monitoring
  labels: {app.kubernetes.io/managed-by: reconcile, reconcile/owner: default.deployer}
