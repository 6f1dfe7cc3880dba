find_package(Qt6 6.4 REQUIRED COMPONENTS DBus Network Sql LinguistTools)

danlu_test_program(window USES danlu_ui Qt6::DBus Qt6::Network Qt6::Sql HEADERS <QApplication> <QComboBox> <QLabel> <QPushButton> <QProcess>)
set_property(SOURCE translation_test.cpp PROPERTY COMPILE_DEFINITIONS DANLU_LUPDATE="$<TARGET_FILE:Qt6::lupdate>")
set_property(SOURCE remote/machine_setup_test.cpp PROPERTY COMPILE_DEFINITIONS DANLU_TEST_RUNTIME="${DANLU_TORCH_PREFIX}")
add_dependencies(test-window danlu sshd_preload)
