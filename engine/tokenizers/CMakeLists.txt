pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-32)
danlu_tensor_layer(tokenizers USES danlu_base PRIVATE PkgConfig::utf8proc PkgConfig::pcre2)
