"""The fast engine for LogisticRegression."""
