danlu_tensor_layer(plan USES danlu_tasks)
