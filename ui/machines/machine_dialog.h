#pragma once

#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QDoubleSpinBox>
#include <QLineEdit>

#include "app/workspace.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// Adds a machine or changes one, and then connects to it. It deletes itself when it closes.
class MachineDialog : public QDialog {
public:
    /// `edited` is null for a new machine. `saved` may be left empty.
    MachineDialog(QWidget* parent, Workspace& workspace, const ListedMachine* edited,
                  std::function<void(ListedMachine&)> saved = {});

private:
    QLayout* buildForm();
    void fill(const MachineEntry& entry);
    void checkLine();
    void save();

    Machines& m_machines;
    QString m_id;
    std::function<void(ListedMachine&)> m_saved;
    QLineEdit* m_line = new QLineEdit;
    QLineEdit* m_name = new QLineEdit;
    QDoubleSpinBox* m_price = new QDoubleSpinBox;
    QComboBox* m_currency = new QComboBox;
    QLineEdit* m_folder = new QLineEdit;
    QComboBox* m_hub = new QComboBox;
    QLineEdit* m_mirror = new QLineEdit;
    QCheckBox* m_token = new QCheckBox;
    Banner* m_notice = new Banner("machine-notice");
};

}  // namespace danlu
