pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
danlu_plain_layer(importers USES danlu_job PRIVATE PkgConfig::yaml)
