kinds: [v1/ResourceQuota]  # all that it may manage: add the kind of each new template
rules:
- name: team
  namespaces:
    selector: example.com/team  # only the namespaces with this label get the objects
    exclude: ["kube-*"]
  values: {pods: 50}
  templates: [team/]
