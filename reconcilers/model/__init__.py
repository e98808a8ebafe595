"""The words that all the rest shares: objects, selectors, queries, intents, problems and ownership marks."""
