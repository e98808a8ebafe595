# Each namespace with the label example.com/self-service=true is a tenant, and its groups get rights in it.
tenant: {kind: v1/Namespace, label: example.com/tenant}
grants:
- for: v1/Namespace
  when: [{metadata.labels.example.com/self-service: ["true"]}]
  name: "tenant:deployments:{role}"
  namespace: "{tenant}"
  resource: deployments.apps
  verbs: {developers: [get, list, create, patch, delete], viewers: [get, list]}
  subjects: [{kind: Group, name: "{tenant}-{role}"}]
