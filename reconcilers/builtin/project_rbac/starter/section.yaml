policy: policy.yaml  # or the preset: kubermatic
