danlu_test_program(engine USES danlu_runner danlu_drafting danlu_importers danlu_simulator HEADERS <ATen/ATen.h>)
add_dependencies(test-engine danlu-cli)
