find_package(Qt6 6.4 REQUIRED COMPONENTS DBus Gui Multimedia Network Sql LinguistTools)

danlu_layer(app USES danlu_remote danlu_importers danlu_dataset Qt6::Gui
            PRIVATE Qt6::DBus Qt6::Multimedia Qt6::Network Qt6::Sql)
set_target_properties(danlu_app PROPERTIES AUTOMOC ON)
# The window spends its time inside Qt and FFmpeg, so optimising its own code further only lengthens the build.
target_compile_options(danlu_app PUBLIC -O1)
target_precompile_headers(danlu_app PRIVATE
    <QAbstractItemModel> <QCoreApplication> <QDateTime> <QImage> <QTimer> <nlohmann/json.hpp> <filesystem>)

# The target update_translations copies new strings into the .ts file.
file(GLOB_RECURSE window_sources CONFIGURE_DEPENDS *.cpp "${PROJECT_SOURCE_DIR}/ui/*.cpp")
qt_add_translations(danlu_app
    TS_FILES "${PROJECT_SOURCE_DIR}/translations/danlu_zh_CN.ts"
    SOURCES ${window_sources}
    INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}"
    LUPDATE_OPTIONS -locations none -no-obsolete
    LRELEASE_OPTIONS -silent)
