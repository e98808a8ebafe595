interval: auto
reconcilers:
  mirror:
    rules:
    - secret: {namespace: pki, name: wildcard}
      namespaces: {selector: env=prod}
