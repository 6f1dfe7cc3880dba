pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive)
danlu_tensor_layer(runner USES danlu_plan danlu_protocol PRIVATE PkgConfig::archive)
