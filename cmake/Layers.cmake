option(DANLU_UNITY "Compile the sources of each layer together" OFF)

# Most of a source's time goes into instantiating the templates of LibTorch, Qt and the JSON library, which sources that
# are compiled together share. Each model family stands apart, so that its private names cannot clash with another's.
function(danlu_compile_together target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${DANLU_UNITY} UNITY_BUILD_MODE GROUP)
    foreach(source IN LISTS ARGN)
        cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE path)
        set(group all)
        if(path MATCHES "^families/([^/]+)/")
            set(group "${CMAKE_MATCH_1}")
        endif()
        set_property(SOURCE "${source}" PROPERTY UNITY_GROUP "${group}")
    endforeach()
endfunction()

# danlu_layer(<name> USES <targets...> [PRIVATE <targets...>])
#
# Makes the current folder the library danlu_<name>, whose headers are included as "<name>/file.h". They are found
# through a link that only the layer's users have on their include path, so an include against the order of layers
# does not compile.
function(danlu_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;PRIVATE")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    add_library(danlu_${name} STATIC ${sources})
    set_target_properties(danlu_${name} PROPERTIES LINKER_LANGUAGE CXX)
    danlu_compile_together(danlu_${name} ${sources})

    set(include_root "${PROJECT_BINARY_DIR}/include/${name}")
    file(MAKE_DIRECTORY "${include_root}")
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${include_root}/${name}" SYMBOLIC)
    target_include_directories(danlu_${name} PUBLIC "${include_root}")
    target_link_libraries(danlu_${name} PUBLIC ${layer_USES} PRIVATE ${layer_PRIVATE})
endfunction()

# A layer without LibTorch, which the window can link too.
function(danlu_plain_layer name)
    danlu_layer(${name} ${ARGN})
    target_precompile_headers(danlu_${name} PRIVATE <nlohmann/json.hpp> <filesystem>)
endfunction()

# A layer that uses LibTorch. All of them share one precompiled header.
function(danlu_tensor_layer name)
    danlu_layer(${name} ${ARGN})
    target_link_libraries(danlu_${name} PUBLIC LibTorch::LibTorch)
    target_precompile_headers(danlu_${name} REUSE_FROM danlu_tensor_headers)
endfunction()
