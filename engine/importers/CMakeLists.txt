pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
danlu_plain_layer(importers USES danlu_job PRIVATE PkgConfig::yaml PkgConfig::tomlplusplus)
