instance: shop
withinNamespaces: [shop, shop-stage, billing]
interval: auto
reconcilers:
  mirror:
    rules:
    - secret: {namespace: shop, name: registry}
      namespaces: {}
  generate:
    kinds: [rbac.authorization.k8s.io/v1/RoleBinding]
    rules:
    - name: support
      namespaces: {}
      templates: [support.yaml]
