find_package(CLI11 REQUIRED)
danlu_tensor_layer(cli USES danlu_runner danlu_drafting danlu_importers danlu_remote)

add_executable(danlu-cli main.cpp)
target_link_libraries(danlu-cli PRIVATE danlu_cli CLI11::CLI11)
