#include "ui/wizard/draft_menu.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QMenu>
#include <QMessageBox>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/widgets/controls.h"

namespace danlu {
namespace {

bool agreesTo(QWidget* window, const QString& question) {
    QMessageBox box(QMessageBox::Question, Tr::tr("Danlu"), question, QMessageBox::Yes | QMessageBox::No, window);
    box.setTextFormat(Qt::PlainText);
    return box.exec() == QMessageBox::Yes;
}

void savePreset(Workspace& workspace, Banner& notice) {
    bool isAccepted = false;
    const QString name = QInputDialog::getText(notice.window(), Tr::tr("Save as a preset"),
                                               Tr::tr("A preset keeps the goal, the model and what you set. Its name:"),
                                               QLineEdit::Normal, {}, &isAccepted)
                             .trimmed();
    if (!isAccepted) return;
    if (workspace.presets.names().contains(name) &&
        !agreesTo(notice.window(), Tr::tr("Replace the preset %1?").arg(name)))
        return;
    workspace.presets.save(name, workspace.draft.form());
    notice.setMessage(Tone::Success, Tr::tr("Saved as the preset %1.").arg(name));
}

void saveJobFile(const JobForm& form, Banner& notice) {
    // Beside its dataset, a file for another machine can be copied along with it.
    const fs::path data = form.path("data.path");
    const QDir place = form.isWhatIf() && data.is_absolute() ? QDir(toQString(data.parent_path())) : QDir::home();
    const QString usual = place.filePath(toQString(form.path("output").filename()) + ".toml");
    const QString file =
        QFileDialog::getSaveFileName(notice.window(), Tr::tr("Save as a job file"), usual, "TOML (*.toml)");
    if (file.isEmpty()) return;
    const std::vector<fs::path> files = form.saveAs(toPath(file));
    const QString first = formatPath(files.front());
    const QString words =
        files.size() == 1
            ? Tr::tr("Saved as %1, which danlu-cli train runs.").arg(first)
            : Tr::tr("Saved as %1 files, one for each job, from %2 on.").arg(QString::number(files.size()), first);
    notice.setMessage(Tone::Success, words);
}

void fillDraftMenu(QMenu& menu, Workspace& workspace, Navigator& navigator, WizardStep step, Banner* notice) {
    menu.clear();
    const auto add = [notice](QMenu& to, const QString& title, const std::function<void()>& action) {
        return to.addAction(QString(title).replace("&", "&&"), notice, [notice, action] { notice->attempt(action); });
    };
    const QStringList names = workspace.presets.names();
    for (const QString& name : names) {
        add(menu, name, [&workspace, &navigator, step, name] {
            workspace.presets.apply(name, workspace.draft.form());
            navigator.showWizard(step);
        });
    }
    menu.addSeparator();
    add(menu, Tr::tr("Save as a preset..."), [&workspace, notice] { savePreset(workspace, *notice); });
    if (!names.isEmpty()) {
        QMenu* deleting = menu.addMenu(Tr::tr("Delete a preset"));
        for (const QString& name : names) {
            add(*deleting, name, [&workspace, notice, name] {
                if (agreesTo(notice->window(), Tr::tr("Delete the preset %1?").arg(name)))
                    workspace.presets.remove(name);
            });
        }
    }
    menu.addSeparator();
    add(menu, Tr::tr("Save as a job file..."), [&workspace, notice] { saveJobFile(workspace.draft.form(), *notice); });
    add(menu, Tr::tr("Open a job file or a setup..."), [&workspace, &navigator, notice] {
        if (askForSetup(notice->window(), workspace.draft)) navigator.showWizard(WizardStep::Goal);
    });
}

}  // namespace

bool askForSetup(QWidget* window, JobDraft& draft) {
    const QString file =
        QFileDialog::getOpenFileName(window, Tr::tr("Choose a job file, a config or a saved training command"));
    if (!file.isEmpty()) draft.setupImport().start(toPath(file));
    return !file.isEmpty();
}

QPushButton* draftMenu(Workspace& workspace, Navigator& navigator, WizardStep step, Banner* notice) {
    QPushButton* opener = button("presets", Tr::tr("Presets and files"), [] {});
    auto* menu = new QMenu(opener);
    QObject::connect(opener, &QPushButton::clicked, menu, [&workspace, &navigator, step, notice, opener, menu] {
        fillDraftMenu(*menu, workspace, navigator, step, notice);
        menu->popup(opener->mapToGlobal(QPoint(0, -menu->sizeHint().height())));
    });
    return opener;
}

}  // namespace danlu
