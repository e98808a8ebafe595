interval: auto
reconcilers:
  restart:
    reloader: true
