"""The executors that run on a Dask cluster. Dask is imported only once there is a client."""
