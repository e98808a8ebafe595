interval: auto
reconcilers:
  generate:
    kinds:
    - networking.k8s.io/v1/NetworkPolicy
    - rbac.authorization.k8s.io/v1/RoleBinding
    - v1/ResourceQuota
    rules:
    - name: team
      namespaces: {selector: acme.example/team}
      values:
        pods: {small: 10, large: 50}
      templates: [team/]
