# The current stack that scripts/conda-stack builds and tests on.
channels: [conda-forge]
dependencies:
  - hdf5=2.*=nompi*
  - mpich>=5
  - libfabric>=2
  - hdf5plugin
  - gxx>=16
  - cmake>=4.4
  - ninja
  - pkg-config
  - fmt
  - libdeflate
  - zstd
  - lz4-c
  - liblzf
  - zlib
  - gmp
  - cli11
  - nlohmann_json
  - libboost-devel
