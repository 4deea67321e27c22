# Each study has one section for each stage. Missing keys are filled in with their defaults.
cluster: # a Dask scheduler's address, such as tcp://scheduler:8786; empty means this machine's cores
studies:
  concrete: {}
