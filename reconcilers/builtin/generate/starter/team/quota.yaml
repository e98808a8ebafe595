apiVersion: v1
kind: ResourceQuota
metadata:
  name: team
  labels:
    example.com/team: ${{ source.metadata.labels['example.com/team'] }}
spec:
  hard:
    pods: ${{ values.pods }}
