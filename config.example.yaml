# Copy this to config.yaml, keep the reconcilers that you need, and start with `reconcile --dry-run`.
# docs/configuration.md describes every key. Relative paths start at this file's folder.

instance: default  # tells two installations on one cluster apart
interval: auto     # between the loop's runs: 2s to 30s, by what a pass costs; or 500ms, 5m, 1h30m. Default: 30s
timeout: 30s       # for one request
maxDeletes: 50     # deleting more than this, and more than half, needs a person
concurrency: 16    # requests under way per cluster
qps: 0             # requests per second per cluster; 0 leaves pacing to the server

# Without `clusters` there is one, named "default", found as kubectl finds it.
clusters:
  main: {labels: {env: prod}}  # labels are for templates and selectors
  # eu: {kubeconfig: ~/.kube/eu.yaml, context: eu}
  # us: {secret: {namespace: ops, name: us-kubeconfig, key: kubeconfig}}  # read on the home cluster
home: main

# Further clusters, read on the home cluster before each run. Each source also takes selector and allowExec.
# discover:
# - argoCD: {namespace: argocd, selector: "", allowExec: [argocd-k8s-auth], projects: [platform]}
# - clusterAPI: {namespace: fleet}
# - kubermatic: {namespace: kubermatic}
# - secrets: {namespace: ops, selector: fleet=yes, key: kubeconfig}

# Leader election, so that a second replica can stand by.
# lease: {namespace: ops, duration: 15s}

# Work only in these namespaces, with no cluster-wide right. project-rbac and ssh-key-owner below need the whole cluster.
# withinNamespaces: [shop, shop-stage]

# Objects that are handed to another tool: our marks come off, and they are left alone.
# released:
# - {kind: ConfigMap, namespace: "team-*", name: company-ca, cluster: main}

# Only the reconcilers named here run.
reconcilers:
  # A CA bundle, as a ConfigMap or a Secret in every chosen namespace.
  root-ca:
    clusters: [main]  # or {selector: env=prod}; omitted: every cluster
    # interval: 5s    # any reconciler may have its own
    bundles:
    - name: company-ca
      kind: ConfigMap  # or Secret, which may have a type
      key: ca.crt
      # pkcs12: {key: truststore.p12, password: changeit, legacy: false}  # a trust store for Java; default: no password
      sources:  # joined in this order
      - file: ca.pem
      # - secret: {namespace: cert-manager, name: root, key: ca.crt}
      # - configMap: {namespace: pki, name: old-root, key: ca.crt, cluster: main}
      # - configMap: {namespace: pki, selector: trust=yes, key: "*.crt"}
      # - publicRoots: true
      # clusters: {selector: env=prod}  # or names; only these of the reconciler's clusters
      namespaces:
        include: ["*"]
        exclude: ["kube-*"]
        selector: "!legacy"  # kubectl's label selector syntax
      labels: {}
      annotations: {}
      dropExpired: false
      dropNonCA: false
      # guardInUse: true  # gives a pod the right to check that a root is unused; false: a root leaves at once
      compare: content  # metadata: for a large bundle, download only the copies that were edited
    retired: []  # former bundles, whose copies are to be deleted: NAME, or secret/NAME

  # Merges the TLS Secrets that each CertMerge object names into one Secret.
  cert-merge:
    trustedNamespaces: []  # CertMerges in these namespaces may read and write keys anywhere
    namespaceBudget: 32    # MiB of memory for one namespace's TLS Secrets

  # Copies the API server's address and CA from kube-public/cluster-info into a status.
  cluster-info:
    namespace: pinniped
    name: pinniped-config
    apiVersion: crd.pinniped.dev/v1alpha1
    kind: CredentialIssuerConfig
    # serverOverride: https://api.example.com
    # signingKey: {secret: {namespace: pinniped, name: signer}}

  # Roles and bindings that give each project's groups access to its objects.
  project-rbac:
    policy: kubermatic  # the preset; or the path of a policy file, or the policy itself
    master: main        # default: the home cluster
    # seeds: [eu]       # default: all other clusters, or the master if there is no other

  # Makes the object that a field names the owner of the object that has the field.
  ssh-key-owner:
    dependent: kubermatic.k8c.io/v1/UserSSHKey
    owner: kubermatic.k8c.io/v1/Project
    field: spec.project

  # Objects of any kind, from templates, for each namespace or other source.
  generate:
    kinds: [v1/ResourceQuota]  # all that it may manage, and looks through to prune
    rules:
    # - name: team
    #   for: v1/Namespace  # the kind of the sources
    #   namespaces: {selector: acme.example/team}  # as in root-ca
    #   clusters: [main]   # as in root-ca
    #   selector: ""       # on the source's labels
    #   when: source.metadata.labels.tier | default('') != 'sandbox'
    #   each: "['dev', 'ops']"  # once for each item
    #   values: {pods: 10}
    #   templates: [team/]      # files of manifests, or folders of them
    #   ignore: [spec.replicas]  # set on creation, then left to others
    #   update: true  # false: create what is missing, and never change what exists
    #   delete: true  # even what may hold state, such as a custom resource; false: nothing
    retired: []  # names of former rules, whose objects are to be deleted

  # Restarts a workload when the content of a Secret or a ConfigMap that it uses has changed.
  restart:
    selector: reconcile/restart=true  # which Deployments, StatefulSets and DaemonSets
    namespaces: {exclude: ["kube-*"]}  # as in root-ca; default: all
    reloader: false  # true: also follow Reloader's annotations
    atOnce: 5        # restarts that may be rolling out on one cluster
    patience: 10m    # after this, a rollout is stuck

  # Copies of a Secret or a ConfigMap, in other namespaces and clusters.
  mirror:
    rules:
    # - secret: {namespace: cert-manager, name: wildcard, cluster: main}  # or configMap
    #   namespaces: {selector: acme.example/team}  # as in root-ca; {} is all
    #   clusters: [main]        # as in root-ca
    #   name: wildcard-tls      # of the copies; default: the source's
    #   keys: {ca.crt: ca.pem}  # only these, so renamed; default: all
    #   labels: {}
    #   annotations: {}
    #   inherit: {labels: ["cnpg.io/*"], annotations: []}  # from the source
    retired: []  # names of former copies, which are to be deleted
    # reflector: {from: [cert-manager]}  # honour reflector's annotations on sources in these namespaces

  # Fields of other people's objects, such as a label, or a ServiceAccount's pull Secret.
  patch:
    rules:
    # - name: pull-secret
    #   for: v1/ServiceAccount  # default: v1/Namespace
    #   namespaces: {selector: acme.example/team}  # as in root-ca; {} is all
    #   names: [default]   # patterns; default: any
    #   clusters: [main]   # as in root-ca
    #   selector: "!legacy"  # on the object's labels
    #   when: source.metadata.labels.tier | default('') != 'sandbox'
    #   values: {centre: c-100}
    #   set: {metadata: {labels: {cost-centre: "${{ values.centre }}"}}}  # a merge patch
    #   default: {automountServiceAccountToken: false}  # only where the field is missing
    #   add: {imagePullSecrets: [{name: pull-secret}]}  # each list has these items
