interval: auto
reconcilers:
  cert-merge:
