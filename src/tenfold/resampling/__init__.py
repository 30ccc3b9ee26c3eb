"""Any splitter, as lazy batches of resamples."""
