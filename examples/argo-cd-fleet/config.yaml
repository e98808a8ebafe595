clusters:
  hub: {}                       # the cluster that Argo CD runs on
discover:
- argoCD: {namespace: argocd}
interval: auto
reconcilers:
  root-ca:
    clusters: {selector: env=prod}
    bundles:
    - name: company-ca
      sources: [{file: ca.pem}]
      namespaces: {exclude: ["kube-*"]}
