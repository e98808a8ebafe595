interval: auto
reconcilers:
  root-ca:
    bundles:
    - name: company-ca
      sources:
      - configMap: {namespace: cert-manager, selector: trust=yes, key: "*"}
      key: bundle.pem
      pkcs12: {key: bundle.jks}
      namespaces: {selector: env=prod}
      guardInUse: true
