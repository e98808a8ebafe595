"""The reconcilers and the engine that runs them. These modules are internal: the command is the interface."""

__version__ = "0.3.0"
