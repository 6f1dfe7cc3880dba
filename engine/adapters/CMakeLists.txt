danlu_tensor_layer(adapters USES danlu_nn danlu_job)
