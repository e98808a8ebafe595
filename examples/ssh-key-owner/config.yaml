interval: auto
reconcilers:
  ssh-key-owner:
    dependent: kubermatic.k8c.io/v1/UserSSHKey
    owner: kubermatic.k8c.io/v1/Project
    field: spec.project
