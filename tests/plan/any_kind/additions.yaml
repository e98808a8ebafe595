# What another writer might add to the corpus: by kind, JSON pointers and their values.
ConfigMap: {/data/extra: x}
ServiceAccount: {/imagePullSecrets/0: {name: other}, /secrets: [{name: other}]}
Service: {/spec/externalIPs: [192.0.2.1], /spec/ports/0: {name: debug, port: 5005}, /spec/selector/track: canary}
ResourceQuota: {/spec/hard/configmaps: "1", /spec/hard/secrets: "0"}
LimitRange: {/spec/limits/-: {type: PersistentVolumeClaim, max: {storage: 1Ti}}, /spec/limits/0/min: {cpu: 1m}}
PersistentVolume: {/spec/storageClassName: slow, /spec/mountOptions/-: ro}
PodTemplate: {/template/spec/hostPID: true, /template/metadata/labels: {a: b}}
Deployment:
  /spec/paused: true
  /spec/template/spec/containers/0: {name: first, image: x}
  /spec/template/spec/containers/0/env/-: {name: POD, value: a second one of that name}
  /spec/template/spec/containers/0/securityContext: {}
  /spec/template/spec/containers/1/livenessProbe: {exec: {command: [sh]}}
  /spec/template/spec/securityContext/runAsUser: 0
  /spec/template/spec/tolerations/0/effect: NoSchedule
  /spec/template/spec/volumes/-: {name: host, hostPath: {path: /}}
StatefulSet: {/spec/minReadySeconds: 5, /spec/template/spec/initContainers: [{name: init, image: x}]}
DaemonSet: {/spec/template/spec/nodeSelector/pool: none, /spec/template/spec/containers/0/resources/limits: {cpu: "1"}}
Job: {/spec/ttlSecondsAfterFinished: 100000, /spec/parallelism: 0}
CronJob: {/spec/timeZone: Etc/UTC, /spec/concurrencyPolicy: Forbid}
NetworkPolicy:
  /spec/egress: [{}]
  /spec/ingress/-: {}
  /spec/ingress/0/from/0/namespaceSelector: {}
  /spec/ingress/0/ports/0/endPort: 9000
  /spec/podSelector/matchLabels: {app: none}
Ingress: {/spec/ingressClassName: other, /spec/rules/-: {host: other.example.com}}
PodDisruptionBudget: {/spec/unhealthyPodEvictionPolicy: AlwaysAllow}
HorizontalPodAutoscaler: {/spec/minReplicas: 2, /spec/behavior/scaleUp/selectPolicy: Disabled}
Role: {/rules/-: {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}, /rules/0/verbs/-: delete}
RoleBinding: {/subjects/0: {kind: User, name: guest}, /subjects/1/namespace: kube-system}
ClusterRole: {/aggregationRule/clusterRoleSelectors/-: {}}
ClusterRoleBinding: {/subjects/-: {kind: Group, name: "system:authenticated"}}
StorageClass: {/mountOptions/0: debug}
ValidatingAdmissionPolicy: {/spec/failurePolicy: Ignore, /spec/matchConditions: [{name: never, expression: "false"}]}
Widget: {/spec/tier: gold, /spec/parts/0/weight: 9, /spec/slots/0/note: x, /spec/slots/0: {id: 7}, /spec/free/nothing/a: false}
