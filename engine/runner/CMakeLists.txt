danlu_tensor_layer(runner USES danlu_plan danlu_protocol)
