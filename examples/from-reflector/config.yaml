interval: auto
reconcilers:
  mirror:
    reflector: {from: [cert-manager]}
