"""The fast engine for SVC."""
