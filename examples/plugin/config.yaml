interval: auto
reconcilers:
  deployer:
    accountName: ci
