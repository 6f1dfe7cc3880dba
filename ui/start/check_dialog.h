#pragma once

#include <QDialog>

#include "app/host/computer_check.h"

class QLabel;
class QProgressBar;
class QPushButton;

namespace danlu {

class Banner;

/// "Check this computer": runs the acceptance run, and says in plain words what it found.
class CheckDialog : public QDialog {
public:
    explicit CheckDialog(EngineHost& host, QWidget* parent = nullptr);

private:
    void start();
    void present(const CheckReport& report);

    ComputerCheck m_check;
    Banner* m_verdict;
    QLayout* m_findings;
    QLabel* m_failures;
    QProgressBar* m_bar;
    QPushButton* m_start;
    QPushButton* m_report;
};

}  // namespace danlu
