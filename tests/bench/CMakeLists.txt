function(danlu_bench_program name source layer)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${layer})
    # Compiled as the libraries are, so that their precompiled header applies.
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${name} PRIVATE -fPIC)
    target_precompile_headers(${name} REUSE_FROM danlu_tensor_headers)
endfunction()

danlu_bench_program(bench-step step.cpp danlu_runner)
target_sources(bench-step PRIVATE step_subject.cpp operation_log.cpp)
danlu_bench_program(bench-plans plans.cpp danlu_runner)
danlu_bench_program(bench-unequal unequal.cpp danlu_runner)
danlu_bench_program(bench-captions captions.cpp danlu_drafting)
danlu_bench_program(bench-adamw adamw.cpp danlu_train)
danlu_bench_program(bench-wan-forward wan_forward.cpp danlu_models)
danlu_bench_program(bench-whisper whisper.cpp danlu_drafting)
danlu_bench_program(stress-ranks stress_ranks.cpp danlu_parallel)
add_test(NAME engine.stress_ranks COMMAND stress-ranks)

add_executable(bench-dataset dataset_browser.cpp)
target_link_libraries(bench-dataset PRIVATE danlu_ui)

add_executable(bench-window window.cpp)
target_link_libraries(bench-window PRIVATE danlu_ui)

add_executable(bench-scenes scenes.cpp)
target_link_libraries(bench-scenes PRIVATE danlu_dataset)

add_executable(bench-remote remote.cpp ../window/helpers/relay.cpp ../window/helpers/ssh_server.cpp)
target_include_directories(bench-remote PRIVATE ../window)
target_link_libraries(bench-remote PRIVATE danlu_app danlu_support)
add_dependencies(bench-remote danlu sshd_preload)

add_executable(bench-remote-window remote_window.cpp ../window/helpers/other_machines.cpp ../window/helpers/relay.cpp
               ../window/helpers/ssh_server.cpp)
target_include_directories(bench-remote-window PRIVATE ../window)
target_link_libraries(bench-remote-window PRIVATE danlu_ui danlu_support)
add_dependencies(bench-remote-window danlu sshd_preload)
