# `gatebench install postgres` creates this environment.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=18
