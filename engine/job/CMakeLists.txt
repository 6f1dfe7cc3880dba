pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
danlu_plain_layer(job USES danlu_base PRIVATE PkgConfig::tomlplusplus PkgConfig::xxhash)
