"""The same batches, on a Dask cluster."""
