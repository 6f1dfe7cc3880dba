add_library(sshd_preload MODULE sshd_preload.cpp)
target_link_libraries(sshd_preload PRIVATE crypt)
set_target_properties(sshd_preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
