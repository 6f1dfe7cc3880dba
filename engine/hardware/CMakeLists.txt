danlu_plain_layer(hardware USES danlu_base PRIVATE ${CMAKE_DL_LIBS})
