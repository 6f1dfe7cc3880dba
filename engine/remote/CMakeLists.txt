pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
danlu_plain_layer(remote USES danlu_protocol PRIVATE PkgConfig::xxhash)
