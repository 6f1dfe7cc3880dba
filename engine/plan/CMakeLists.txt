danlu_tensor_layer(plan USES danlu_train danlu_protocol)
