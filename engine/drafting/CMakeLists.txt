pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-i18n icu-uc)
danlu_tensor_layer(drafting USES danlu_models danlu_parallel danlu_protocol PRIVATE PkgConfig::icu)
