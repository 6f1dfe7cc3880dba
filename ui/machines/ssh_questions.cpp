#include "ui/machines/ssh_questions.h"

#include <QFontDatabase>
#include <QLineEdit>

#include "app/preferences/language.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kQuestionWidth = 560;

struct QuestionWords {
    QString title;
    QString explanation;
    QString consent;
};

QuestionWords wordsOfQuestion(const SshQuestion& question, const QString& name) {
    switch (question.kind) {
        case SshQuestion::Kind::NewHostKey:
            return {Tr::tr("Is this %1?").arg(name),
                    Tr::tr("This computer has not met %1 before. If its owner shows a fingerprint, check that it is "
                           "this one.")
                        .arg(question.subject),
                    Tr::tr("Trust it")};
        case SshQuestion::Kind::ChangedHostKey:
            return {
                Tr::tr("The key of %1 has changed").arg(name),
                Tr::tr("%1 shows another key than last time. That is usual for a new rental or a new system. If you "
                       "know of neither, somebody may be posing as it, and would get your password and your data.")
                    .arg(question.subject),
                Tr::tr("Trust the new key")};
        case SshQuestion::Kind::Password:
            return {Tr::tr("Log in to %1").arg(name),
                    Tr::tr("The password of %1. Danlu does not store it.").arg(question.subject), Tr::tr("Log in")};
        case SshQuestion::Kind::Passphrase:
            return {Tr::tr("Log in to %1").arg(name),
                    Tr::tr("The passphrase of your key %1. Danlu does not store it.").arg(question.subject),
                    Tr::tr("Log in")};
        case SshQuestion::Kind::Other:
            break;
    }
    constexpr int kLongestPrompt = 600;
    return {Tr::tr("%1 asks").arg(name), question.prompt.left(kLongestPrompt), Tr::tr("Answer")};
}

bool isSameQuestion(const std::optional<SshQuestion>& first, const SshQuestion& second) {
    return first && first->kind == second.kind && first->subject == second.subject &&
           first->fingerprint == second.fingerprint && first->prompt == second.prompt;
}

}  // namespace

SshQuestions::SshQuestions(Machines& machines, QWidget* window)
    : QObject(window), m_machines(machines), m_window(window) {
    connect(&machines, &Machines::questionChanged, this, &SshQuestions::follow, Qt::QueuedConnection);
    QTimer::singleShot(0, this, &SshQuestions::follow);
}

void SshQuestions::follow() {
    if (m_dialog != nullptr && isSameQuestion(m_asker->host().ssh().question(), m_question)) return;
    if (QDialog* outdated = std::exchange(m_dialog, nullptr); outdated != nullptr) {
        outdated->disconnect(this);
        outdated->close();
    }
    for (ListedMachine* machine : m_machines.all()) {
        if (const std::optional<SshQuestion> question = machine->host().ssh().question())
            return ask(*machine, *question);
    }
}

void SshQuestions::ask(ListedMachine& machine, const SshQuestion& question) {
    auto* dialog = new QDialog(m_window);
    m_dialog = dialog;
    m_asker = &machine;
    m_question = question;
    const QuestionWords words = wordsOfQuestion(question, machine.name());
    dialog->setObjectName("ssh-question");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(Tr::tr("Danlu"));
    dialog->setMinimumWidth(kQuestionWidth);

    QLabel* title = paragraph(words.title, TextRole::Heading);
    title->setObjectName("ssh-title");
    auto* warning = new Banner("ssh-warning");
    QLabel* explanation = paragraph(words.explanation);
    QLabel* fingerprint = paragraph(question.keyType + "  " + question.fingerprint);
    fingerprint->setObjectName("ssh-fingerprint");
    fingerprint->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    auto* secret = new QLineEdit;
    secret->setObjectName("ssh-secret");
    secret->setAccessibleName(words.explanation);
    secret->setEchoMode(QLineEdit::Password);
    QPushButton* cancel = button("ssh-decline", Tr::tr("Cancel"), [dialog] { dialog->reject(); });
    const bool isAlarming = question.kind == SshQuestion::Kind::ChangedHostKey;
    QPushButton* consent =
        (isAlarming ? button : primaryButton)("ssh-accept", words.consent, [dialog] { dialog->accept(); });
    layOutPage(*dialog, {title, warning, explanation, fingerprint, secret, grow(), row({grow(), cancel, consent})});
    if (question.isRetry) warning->setMessage(Tone::Warning, Tr::tr("That was not accepted. Try again."));
    if (isAlarming) warning->setMessage(Tone::Danger, words.explanation);
    explanation->setVisible(!isAlarming);
    fingerprint->setVisible(question.isAboutHostKey());
    secret->setVisible(!question.isAboutHostKey());
    // It may open while the user types, and no stray key may trust a machine.
    (question.isAboutHostKey() ? cancel : consent)->setDefault(true);
    question.isAboutHostKey() ? cancel->setFocus() : secret->setFocus();

    connect(dialog, &QDialog::finished, this, [this, &ssh = machine.host().ssh(), question, secret](int result) {
        m_dialog = nullptr;
        if (isSameQuestion(ssh.question(), question))
            result == QDialog::Accepted ? ssh.answer(secret->text()) : ssh.decline();
        QTimer::singleShot(0, this, &SshQuestions::follow);
    });
    dialog->resize(kQuestionWidth, dialog->heightForWidth(kQuestionWidth));
    dialog->setModal(true);
    dialog->show();
}

}  // namespace danlu
