instance: tutorial
interval: auto
reconcilers:
  root-ca:
    bundles:
    - name: example-ca
      sources:
      - file: ca.pem
      namespaces:
        include: ["tutorial-*"]
