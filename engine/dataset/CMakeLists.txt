pkg_check_modules(ffmpeg REQUIRED IMPORTED_TARGET libavformat libavcodec libavfilter libavutil libswresample)
pkg_check_modules(pictures REQUIRED IMPORTED_TARGET lcms2 libheif libwebpdemux)
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_library(csv_library csv REQUIRED)
danlu_plain_layer(dataset USES danlu_job PRIVATE PkgConfig::ffmpeg PkgConfig::pictures PkgConfig::tomlplusplus
    PkgConfig::xxhash ${csv_library})
