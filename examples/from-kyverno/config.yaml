interval: auto
reconcilers:
  generate:
    kinds: [v1/ConfigMap]
    rules:
    - name: team-info
      namespaces: {exclude: ["kube-*"], selector: acme.example/team}
      templates: [team-info.yaml]
