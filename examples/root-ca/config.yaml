interval: auto
reconcilers:
  root-ca:
    bundles:
    - name: company-ca
      sources:
      - file: ca.pem
      namespaces: {exclude: ["kube-*"], selector: "env in (prod,stage),!legacy"}
