interval: auto
reconcilers:
  mirror:
    rules:
    - secret: {namespace: ops, name: registry}
      name: pull-secret
      namespaces: {selector: acme.example/team}
      inherit: {labels: ["acme.example/*"]}
