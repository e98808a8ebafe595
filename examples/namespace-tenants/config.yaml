instance: namespace-tenants  # so that trying this policy cannot delete the grants of another
interval: auto
reconcilers:
  project-rbac:
    policy: policy.yaml
