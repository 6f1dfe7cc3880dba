pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
danlu_layer(job USES nlohmann_json::nlohmann_json Threads::Threads
    PRIVATE PkgConfig::tomlplusplus PkgConfig::xxhash PkgConfig::yaml)
target_precompile_headers(danlu_job PRIVATE <nlohmann/json.hpp> <filesystem>)
set_property(SOURCE installation.cpp PROPERTY COMPILE_DEFINITIONS DANLU_VERSION="${PROJECT_VERSION}")

set(catalogue_folder "${PROJECT_SOURCE_DIR}/translations/messages")
file(GLOB catalogues CONFIGURE_DEPENDS "${catalogue_folder}/*.toml")
add_custom_command(
    OUTPUT message_catalogues.inc
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${catalogue_folder}" -DOUTPUT=message_catalogues.inc
            -P "${PROJECT_SOURCE_DIR}/cmake/EmbedMessages.cmake"
    DEPENDS ${catalogues}
    VERBATIM)
target_sources(danlu_job PRIVATE message_catalogues.inc)
target_include_directories(danlu_job PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
