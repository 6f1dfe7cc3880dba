pkg_check_modules(ffmpeg REQUIRED IMPORTED_TARGET libavformat libavcodec libavfilter libavutil libswresample)
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(uchardet REQUIRED IMPORTED_TARGET uchardet)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
danlu_layer(dataset USES danlu_job PRIVATE PkgConfig::ffmpeg PkgConfig::tomlplusplus PkgConfig::uchardet
    PkgConfig::xxhash)
target_precompile_headers(danlu_dataset PRIVATE <nlohmann/json.hpp> <filesystem>)
