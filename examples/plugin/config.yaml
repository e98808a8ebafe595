reconcilers:
  deployer:
    accountName: ci
