namespace: pinniped  # of the CredentialIssuerConfig
# serverOverride: https://api.example.com
