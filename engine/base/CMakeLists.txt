pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-i18n icu-uc)
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
danlu_plain_layer(base USES nlohmann_json::nlohmann_json Threads::Threads PRIVATE PkgConfig::icu PkgConfig::tomlplusplus)
set_property(SOURCE installation.cpp PROPERTY COMPILE_DEFINITIONS DANLU_VERSION="${PROJECT_VERSION}")

# A family keeps its messages in its own folder. They are embedded here since the window, which links no model, shows
# them too.
file(GLOB catalogues CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/translations/messages/*.toml"
     "${PROJECT_SOURCE_DIR}/engine/models/families/*/messages*.toml")
add_custom_command(
    OUTPUT message_catalogues.inc
    COMMAND "${CMAKE_COMMAND}" "-DCATALOGUES=${catalogues}" -DOUTPUT=message_catalogues.inc
            -P "${PROJECT_SOURCE_DIR}/cmake/EmbedMessages.cmake"
    DEPENDS ${catalogues} "${PROJECT_SOURCE_DIR}/cmake/EmbedMessages.cmake"
    VERBATIM)
target_sources(danlu_base PRIVATE message_catalogues.inc)
target_include_directories(danlu_base PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
