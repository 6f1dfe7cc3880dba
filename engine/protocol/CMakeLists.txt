danlu_plain_layer(protocol USES danlu_job danlu_hardware)
