#include "ui/job/dialogs/reclaim_dialog.h"

#include <QCheckBox>
#include <set>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "job/safekeeping.h"
#include "remote/job_record.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

std::pair<QString, QString> wordsFor(Reclaimable::Kind kind, bool hasLoras) {
    switch (kind) {
        case Reclaimable::Kind::EarlierCheckpoints:
            return {Tr::tr("Earlier checkpoints"),
                    hasLoras ? Tr::tr("Only their optimizer state goes. Their LoRAs stay.")
                             : Tr::tr("You can no longer export them or branch from them, even the best.")};
        case Reclaimable::Kind::LastCheckpoint:
            return {Tr::tr("The last checkpoint"), Tr::tr("You can no longer resume from it, or train more.")};
        case Reclaimable::Kind::Previews:
            return {Tr::tr("Previews"), Tr::tr("Those made during training, and your trials.")};
        case Reclaimable::Kind::SavedLoras:
            return {Tr::tr("Saved LoRAs"), Tr::tr("You can no longer compare or export those steps.")};
        case Reclaimable::Kind::EarlierResults:
            return {Tr::tr("Earlier results"), Tr::tr("What the job had finished with before you trained more.")};
        case Reclaimable::Kind::FirstNetwork:
            return {Tr::tr("The model halfway, and the checkpoints after it"),
                    Tr::tr("You can no longer hear those steps, or train more.")};
        case Reclaimable::Kind::Cache:
            break;
    }
    return {Tr::tr("Encoded data of all jobs"), Tr::tr("It is encoded again when a job needs it.")};
}

}  // namespace

QDialog* reclaimDialog(QWidget* parent, const JobFolder& folder, bool cacheIsInUse,
                       const std::vector<fs::path>& otherJobs) {
    auto* dialog = new QDialog(parent);
    dialog->setObjectName("reclaim-dialog");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(Tr::tr("Free up space"));
    dialog->setMinimumWidth(480);
    QBoxLayout* list = column({}, space::kMedium);
    std::vector<std::pair<QCheckBox*, Reclaimable>> choices;
    std::vector<Reclaimable> all = reclaimableIn(folder, otherJobs);
    const bool hasLoras = all.at(static_cast<std::size_t>(Reclaimable::Kind::SavedLoras)).bytes > 0;
    for (Reclaimable& files : all) {
        if (files.kind > Reclaimable::Kind::Cache && files.bytes == 0) continue;
        const auto [title, consequence] = wordsFor(files.kind, hasLoras);
        auto* box = new QCheckBox(title);
        box->setObjectName(QString("reclaim-%1").arg(static_cast<int>(files.kind)));
        box->setEnabled(files.bytes > 0 && !(cacheIsInUse && files.kind == Reclaimable::Kind::Cache));
        list->addLayout(
            column({row({box, grow(), label(formatSize(files.bytes))}), label(consequence, TextRole::Caption)}, 0));
        choices.emplace_back(box, std::move(files));
    }
    auto* failure = new Banner("reclaim-failure");
    QPushButton* confirm = primaryButton("reclaim", {}, [=] {
        failure->attempt([&] {
            for (const auto& [box, files] : choices) {
                if (box->isChecked()) reclaim(folder, files);
            }
            dialog->accept();
        });
    });
    const auto showTotal = [=] {
        std::int64_t bytes = 0;
        std::set<fs::path> counted;
        for (const auto& [box, files] : choices) {
            if (!box->isChecked()) continue;
            bytes += files.bytes;
            for (const fs::path& file : files.files) bytes -= counted.insert(file).second ? 0 : sizeOfFile(file);
        }
        confirm->setText(bytes > 0 ? Tr::tr("Delete %1").arg(formatSize(bytes)) : Tr::tr("Delete"));
        confirm->setEnabled(bytes > 0);
    };
    for (const auto& [box, files] : choices) QObject::connect(box, &QCheckBox::toggled, dialog, showTotal);
    showTotal();
    QPushButton* cancel = button("cancel", Tr::tr("Cancel"), [dialog] { dialog->reject(); });
    QLabel* elsewhere = paragraph(
        Tr::tr("This frees space on this computer only. The job's folder on its machine goes when the job is deleted."),
        TextRole::Muted);
    if (!nameIsTaken(remote::LinkFiles(folder).record())) elsewhere->hide();
    layOutPage(*dialog,
               {paragraph(Tr::tr(
                    "Deleting cannot be undone. The result in export/, the charts, and any files of your own stay.")),
                elsewhere, card(list), failure, row({grow(), cancel, confirm})});
    cancel->setDefault(true);
    return dialog;
}

}  // namespace danlu
