"""From a file to features, target and groups."""
