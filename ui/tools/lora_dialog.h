#pragma once

#include <QDialog>

#include "app/draft/model_inspection.h"
#include "app/tools/lora_order.h"

class QBoxLayout;
class QComboBox;
class QDoubleSpinBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QProgressBar;
class QPushButton;
class QSpinBox;

namespace danlu {

class Banner;
struct LoraReport;
struct Workspace;

/// Merges, combines, resizes and extracts LoRAs. Closing it stops the tool that is running.
class LoraDialog : public QDialog {
public:
    LoraDialog(Workspace& workspace, LoraOrder order, QWidget* parent = nullptr);

private:
    struct InputRow {
        QWidget* whole;
        QLineEdit* path;
        QDoubleSpinBox* strength;
    };

    QLayout* modelRow();
    QLayout* sizeRow();
    QLayout* outputRow();
    void addInput(const LoraOrder::Input& input);
    void chooseModel(const QString& text);
    void offerVariants();
    /// Reads the fields into the order, and shows those that its tool has.
    void refresh();
    void start();
    void finish(const EngineAnswer<LoraReport>& answer);

    Workspace& m_workspace;
    LoraOrder m_order;
    ModelInspection m_inspection;
    EngineQuery m_engine;
    bool m_isRunning = false;
    fs::path m_result;

    QComboBox* m_tool;
    QLabel* m_about;
    QFormLayout* m_form;
    QWidget* m_fields = nullptr;
    QBoxLayout* m_inputList;
    std::vector<InputRow> m_inputs;
    QPushButton* m_add;
    QComboBox* m_model;
    QComboBox* m_variant;
    QSpinBox* m_rank;
    QDoubleSpinBox* m_error;
    QLineEdit* m_output;
    Banner* m_outcome;
    QProgressBar* m_bar;
    QPushButton* m_show;
    QPushButton* m_stop;
    QPushButton* m_start;
};

/// Opens the dialog beside the window, which stays usable.
void showLoraTools(Workspace& workspace, QWidget* window, LoraOrder order = {});

}  // namespace danlu
