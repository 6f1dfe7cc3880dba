danlu_tensor_layer(tasks USES danlu_train danlu_protocol)
