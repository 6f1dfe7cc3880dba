#include "ui/job/dialogs/settings_dialog.h"

#include "app/preferences/language.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/settings/settings_form.h"

namespace danlu {

SettingsDialog::SettingsDialog(QWidget* parent, Workspace& workspace, std::shared_ptr<JobMonitor> job)
    : QDialog(parent),
      m_job(std::move(job)),
      m_draft(workspace.host, workspace.models, workspace.machines, m_job->folder().root().parent_path()),
      m_amendment(m_draft.form(), *m_job) {
    m_draft.setStepsBehind(m_job->progress().savedStep);
    setObjectName("settings-dialog");
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(Tr::tr("Change the settings"));
    QPushButton* confirm = primaryButton("save-settings", Tr::tr("Save"), [this] { save(); });
    QPushButton* cancel = button("cancel", Tr::tr("Cancel"), [this] { reject(); });
    layOutPage(*this,
               {paragraph(Tr::tr("The job goes on from its last checkpoint with these. For another model, dataset "
                                 "or rank, clone it."),
                          TextRole::Muted),
                grow(settingsForm(m_draft, JobAmendment::offers)), m_failure, row({grow(), cancel, confirm})});
    for (QPushButton* each : findChildren<QPushButton*>()) each->setAutoDefault(false);
    resize(QSize(680, 640).boundedTo(parent->size()));
    const auto refresh = [this, confirm] {
        const std::optional<Message>& misfit = m_draft.plan().error();
        m_failure->setMessage(Tone::Warning, misfit ? say(*misfit) : QString());
        confirm->setEnabled(m_amendment.hasChanges() && m_draft.form().refusals().empty());
    };
    m_draft.watch(confirm, refresh);
    refresh();
}

SettingsDialog::~SettingsDialog() {
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

void SettingsDialog::save() {
    m_failure->attempt([this] {
        m_amendment.save(m_draft.plan().fits() ? m_draft.plan().report()->forecast : std::nullopt);
        accept();
    });
}

}  // namespace danlu
