"""Files, or objects in memory, stand in for clusters here."""
