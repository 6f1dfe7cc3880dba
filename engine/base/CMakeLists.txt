pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-i18n icu-uc)
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
danlu_plain_layer(base USES nlohmann_json::nlohmann_json Threads::Threads PRIVATE PkgConfig::icu PkgConfig::tomlplusplus)
set_property(SOURCE installation.cpp PROPERTY COMPILE_DEFINITIONS DANLU_VERSION="${PROJECT_VERSION}")

set(catalogue_folder "${PROJECT_SOURCE_DIR}/translations/messages")
file(GLOB catalogues CONFIGURE_DEPENDS "${catalogue_folder}/*.toml")
add_custom_command(
    OUTPUT message_catalogues.inc
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${catalogue_folder}" -DOUTPUT=message_catalogues.inc
            -P "${PROJECT_SOURCE_DIR}/cmake/EmbedMessages.cmake"
    DEPENDS ${catalogues}
    VERBATIM)
target_sources(danlu_base PRIVATE message_catalogues.inc)
target_include_directories(danlu_base PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
