apiVersion: v2
name: reconcile
description: Keeps Kubernetes objects in their wanted state by polling. Make its values with `reconcile manifests --helm-values`.
type: application
version: 0.3.0
appVersion: 0.3.0
