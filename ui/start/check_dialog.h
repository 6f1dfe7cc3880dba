#pragma once

#include <QDialog>

#include "app/host/computer_check.h"

class QLabel;
class QProgressBar;
class QPushButton;

namespace danlu {

class Banner;

/// "Check this computer", or another machine: runs the acceptance run, and says in plain words what it found.
class CheckDialog : public QDialog {
public:
    explicit CheckDialog(EngineHost& host, QWidget* parent = nullptr);
    CheckDialog(ListedMachine& machine, QWidget* parent);

private:
    /// `machineName` is empty for this computer.
    CheckDialog(std::unique_ptr<ComputerCheck> check, QString machineName, QWidget* parent);

    void start();
    void present(const CheckReport& report);

    std::unique_ptr<ComputerCheck> m_check;
    QString m_machineName;
    Banner* m_verdict;
    QLayout* m_findings;
    QLabel* m_failures;
    QProgressBar* m_bar;
    QPushButton* m_start;
    QPushButton* m_report;
};

}  // namespace danlu
