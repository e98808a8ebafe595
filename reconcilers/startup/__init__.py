"""Puts the flags, the configuration and the kubeconfigs together, for the commands and for the loop."""
