"""Works out which clusters there are, and gives the engine a way to read and write each of them.

Start with `fleet.py`, which prepares the clusters of one run. They are of two sorts:

- A configured cluster has an entry under `clusters`. `configured.py` finds its endpoint, and `roster.py` refuses two
  entries that lead to one cluster.
- A discovered cluster has an entry in a registry under `discover`. `discovery.py` reads the entries with
  `registries.py`, and `census.py` merges those that lead to one cluster.

Both rules rest on `identities.py`, which asks a cluster which one it is. In `offline/`, files stand in for clusters.
"""
