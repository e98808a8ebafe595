"""Each command that talks to clusters goes from its options to a report here."""
