bundles:
- name: company-ca
  sources:
  - publicRoots: true  # Mozilla's. Remove this line to trust only your own.
  # - file: ca.pem
  # - secret: {namespace: cert-manager, name: root, key: ca.crt}
  namespaces:
    selector: example.com/team  # only the namespaces with this label get a copy
    exclude: ["kube-*"]
  compare: metadata  # suits a bundle as large as Mozilla's
