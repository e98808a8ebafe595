# The configuration, its files and its rights come under the key `generated`, which has no default. Make it with:
#
#   reconcile manifests -n NAMESPACE --helm-values > values.yaml
#
# Keep your changes to the values below in a second file.

image:
  # No image is published: build the Dockerfile, push it, and name it here.
  repository: localhost/reconcile
  # The default is the chart's appVersion.
  tag: ""
  # Pins the image, as in sha256:0123...
  digest: ""
imagePullSecrets: []

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

podAnnotations: {}
podLabels: {}

serviceAccount:
  annotations: {}

extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# These two need the CRDs of the Prometheus Operator. `labels` are those by which your Prometheus chooses such objects.
podMonitor:
  enabled: false
  labels: {}
# It holds the alerts of alerts.yaml.
prometheusRule:
  enabled: false
  labels: {}
