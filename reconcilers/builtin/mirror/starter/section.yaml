rules:
# - secret: {namespace: ops, name: registry}  # or configMap
#   namespaces: {selector: example.com/team, exclude: ["kube-*"]}
# reflector: {from: [cert-manager]}  # honour reflector's annotations on sources in these namespaces
