# Warnings, and the tools that keep builds short.

# With the compiler that CI uses. A newer one's new warnings must not stop a user's build.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()
# Designated initialisers leave fields to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wnon-virtual-dtor -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # g++ 12 reports overlapping copies in std::string's operator+ that cannot happen (GCC bug 105329).
    add_compile_options(-Wshadow=local -Wno-restrict)
    # It takes the sources that a unity build includes for headers.
    add_compile_options(-Wno-subobject-linkage)
    set(cacheable_headers -fpch-preprocess)
else()
    add_compile_options(-Wshadow-uncaptured-local -Wno-gnu-zero-variadic-macro-arguments -Wno-c2y-extensions)
    # Newer versions name some templates differently from the g++ that built LibTorch.
    add_compile_options(-fclang-abi-compat=17)
    set(cacheable_headers "SHELL:-Xclang -fno-pch-timestamp")
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM)
    # These settings let precompiled headers be cached, and let a second clone reuse the first one's objects.
    set(CMAKE_CXX_COMPILER_LAUNCHER
        env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime "${CCACHE_PROGRAM}")
    add_compile_options(${cacheable_headers})
endif()

find_program(MOLD_PROGRAM mold)
if(MOLD_PROGRAM)
    add_link_options(-fuse-ld=mold)
endif()
