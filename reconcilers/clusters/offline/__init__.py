"""Lets files, or objects in memory, stand in for clusters: for `--from`, and for `reconcilers.testing`.

`files.py` decides which files stand for which cluster, `dumps.py` reads them, and `snapshot.py` serves their objects.
`memory.py` carries changes out on them.
"""
