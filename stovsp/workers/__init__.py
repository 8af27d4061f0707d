"""Map a function over days: in this process, in a pool, or on Dask."""
