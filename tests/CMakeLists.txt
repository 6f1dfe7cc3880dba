set(DANLU_SUITES ".*" CACHE STRING "A regular expression for the test suites to build")

# danlu_test_program(<name> USES <targets...> HEADERS <headers to precompile...>)
#
# Links every source in the current folder into one program, since links and precompiled headers are costly. Each
# <suite>_test.cpp holds one suite, which CTest runs as <name>.<suite>.
function(danlu_test_program name)
    cmake_parse_arguments(PARSE_ARGV 1 program "" "" "USES;HEADERS")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
    set(left_out ${sources})
    list(FILTER left_out INCLUDE REGEX "_test\\.cpp$")
    list(FILTER left_out EXCLUDE REGEX "/(${DANLU_SUITES})_test\\.cpp$")
    list(REMOVE_ITEM sources ${left_out})
    add_executable(test-${name} ${sources})
    set_target_properties(test-${name} PROPERTIES UNITY_BUILD ${DANLU_UNITY} UNITY_BUILD_BATCH_SIZE 0)
    set(generated "${CMAKE_CURRENT_BINARY_DIR}/test-${name}_autogen/include")
    file(MAKE_DIRECTORY "${generated}")
    target_include_directories(test-${name} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}" "${generated}")
    target_link_libraries(test-${name} PRIVATE danlu_support ${program_USES})
    target_precompile_headers(test-${name} PRIVATE <QTest> <nlohmann/json.hpp> <filesystem> ${program_HEADERS})
    target_compile_options(test-${name} PRIVATE -O0)

    list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
    foreach(source IN LISTS sources)
        get_filename_component(suite "${source}" NAME_WE)
        # AUTOMOC would pass the include paths, and moc would spend seconds on LibTorch's headers for each suite.
        add_custom_command(OUTPUT "${generated}/${suite}.moc" DEPENDS "${source}" VERBATIM
                           COMMAND Qt6::moc -DQT_NO_KEYWORDS -i "${source}" -o "${generated}/${suite}.moc")
        target_sources(test-${name} PRIVATE "${generated}/${suite}.moc")
        string(REGEX REPLACE "_test$" "" suite "${suite}")
        add_test(NAME ${name}.${suite} COMMAND test-${name} ${suite})
        # Two suites run at once, so an idle OpenMP thread must not spin on the other's core.
        set_tests_properties(${name}.${suite} PROPERTIES TIMEOUT 1800
                             ENVIRONMENT "QT_QPA_PLATFORM=offscreen;OMP_WAIT_POLICY=passive;QTEST_FUNCTION_TIMEOUT=1800000")
        # A first run has no timings, and a long suite that started last would leave a core idle.
        if(suite MATCHES "^(acceptance|conformance_.*)$")
            set_tests_properties(${name}.${suite} PROPERTIES COST 1000)
        endif()
    endforeach()
endfunction()

# Qt would put the checkout's path on every test's command line, and a second clone could not use ccache's objects.
get_target_property(definitions Qt6::Test INTERFACE_COMPILE_DEFINITIONS)
list(FILTER definitions EXCLUDE REGEX "QT_TESTCASE_")
set_property(TARGET Qt6::Test PROPERTY INTERFACE_COMPILE_DEFINITIONS ${definitions})

add_subdirectory(support)
add_subdirectory(fake_nvml)
add_subdirectory(sshd_preload)
add_subdirectory(simulator)
add_subdirectory(core)
add_subdirectory(engine)
add_subdirectory(window)
add_subdirectory(bench)
add_subdirectory(fuzz)
