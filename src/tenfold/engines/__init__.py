"""From an estimator, a table and resamples to predictions."""
