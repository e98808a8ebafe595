interval: auto
reconcilers:
  cluster-info:
    namespace: pinniped
