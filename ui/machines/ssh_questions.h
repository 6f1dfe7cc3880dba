#pragma once

#include <QDialog>
#include <QPointer>

#include "app/machines/machines.h"

namespace danlu {

/// Puts ssh's questions to the user, one at a time, whichever page is shown.
class SshQuestions : public QObject {
public:
    SshQuestions(Machines& machines, QWidget* window);

private:
    void follow();
    void ask(ListedMachine& machine, const SshQuestion& question);

    Machines& m_machines;
    QWidget* m_window;
    QPointer<QDialog> m_dialog;
    /// What the dialog is about.
    ListedMachine* m_asker = nullptr;
    SshQuestion m_question;
};

}  // namespace danlu
