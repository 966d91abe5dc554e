kind: dask
_about_:
  summary: A dask.distributed scheduler at runner.address, or a new local cluster on loopback.
