clusters:
  hub: {context: hub, labels: {env: prod}}
  lab: {context: lab, labels: {env: staging}}
home: hub
interval: auto
reconcilers:
  mirror:
    rules:
    - secret: {cluster: hub, namespace: pki, name: prod-signing-key}
      name: signing-key
      namespaces: {selector: acme.example/team}
      clusters: {selector: env=prod}
    - secret: {cluster: hub, namespace: pki, name: staging-signing-key}
      name: signing-key
      namespaces: {selector: acme.example/team}
      clusters: {selector: env=staging}
