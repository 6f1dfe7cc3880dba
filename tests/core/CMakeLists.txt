danlu_test_program(core USES danlu_remote danlu_importers danlu_dataset)
add_dependencies(test-core fake_nvml)
