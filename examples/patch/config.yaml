interval: auto
reconcilers:
  patch:
    rules:
    - name: pull-secret
      for: v1/ServiceAccount
      names: [default]
      namespaces: {selector: acme.example/team}
      add:
        imagePullSecrets: [{name: pull-secret}]
    - name: team-labels
      for: v1/Namespace
      namespaces: {selector: acme.example/team}
      values:
        centres: {shop: c-100, billing: c-200}
      set:
        metadata:
          labels:
            cost-centre: ${{ values.centres[source.metadata.labels['acme.example/team']] | default('none') }}
      default:
        metadata:
          labels:
            pod-security.kubernetes.io/enforce: baseline
