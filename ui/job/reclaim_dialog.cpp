#include "ui/job/reclaim_dialog.h"

#include <QCheckBox>

#include "app/format.h"
#include "app/language.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

std::pair<QString, QString> wordsFor(Reclaimable::Kind kind) {
    switch (kind) {
        case Reclaimable::Kind::EarlierCheckpoints:
            return {Tr::tr("Earlier checkpoints"),
                    Tr::tr("You can no longer export them or branch from them, even the best.")};
        case Reclaimable::Kind::LastCheckpoint:
            return {Tr::tr("The last checkpoint"), Tr::tr("You can no longer resume from it, or train more.")};
        case Reclaimable::Kind::Previews:
            return {Tr::tr("Previews"), Tr::tr("Those made during training, and your trials.")};
        case Reclaimable::Kind::Cache:
            break;
    }
    return {Tr::tr("Encoded data of all jobs"), Tr::tr("It is encoded again when a job needs it.")};
}

}  // namespace

QDialog* reclaimDialog(QWidget* parent, const JobFolder& folder, bool cacheIsInUse) {
    auto* dialog = new QDialog(parent);
    dialog->setObjectName("reclaim-dialog");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(Tr::tr("Free up space"));
    dialog->setMinimumWidth(480);
    QBoxLayout* list = column({}, space::kMedium);
    std::vector<std::pair<QCheckBox*, Reclaimable>> choices;
    for (Reclaimable& files : reclaimableIn(folder)) {
        const auto [title, consequence] = wordsFor(files.kind);
        auto* box = new QCheckBox(title);
        box->setObjectName(QString("reclaim-%1").arg(choices.size()));
        box->setEnabled(!files.files.empty() && !(cacheIsInUse && files.kind == Reclaimable::Kind::Cache));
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
        for (const auto& [box, files] : choices) bytes += box->isChecked() ? files.bytes : 0;
        confirm->setText(bytes > 0 ? Tr::tr("Delete %1").arg(formatSize(bytes)) : Tr::tr("Delete"));
        confirm->setEnabled(bytes > 0);
    };
    for (const auto& [box, files] : choices) QObject::connect(box, &QCheckBox::toggled, dialog, showTotal);
    showTotal();
    QPushButton* cancel = button("cancel", Tr::tr("Cancel"), [dialog] { dialog->reject(); });
    layOutPage(*dialog,
               {paragraph(Tr::tr(
                    "Deleting cannot be undone. The result in export/, the charts, and any files of your own stay.")),
                card(list), failure, row({grow(), cancel, confirm})});
    cancel->setDefault(true);
    return dialog;
}

}  // namespace danlu
