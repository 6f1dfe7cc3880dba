#include "ui/dataset/masks/masking_dialog.h"

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/dataset/preparing/model_choice.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

QDialog* maskingDialog(Workspace& workspace, DatasetModel& dataset, QWidget* parent) {
    constexpr int kTextWidth = 520;
    auto* dialog = new QDialog(parent);
    dialog->setObjectName("masking-dialog");
    dialog->setWindowTitle(Tr::tr("Mask the subjects"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    QLabel* advice = paragraph(
        Tr::tr("Use this to teach a person or a thing without its background. A model writes a mask beside each "
               "picture and clip that has none. It runs on the CPU, so clips take a while."),
        TextRole::Muted);
    advice->setFixedWidth(kTextWidth);
    auto* form = new QFormLayout;
    auto* model = new ModelChoice(*form, DraftKind::Mask, workspace.host, workspace.preferences);
    auto* note = new Banner("masking-notes");
    QPushButton* start = primaryButton("start-masking", {}, [&workspace, &dataset, dialog, model] {
        DraftingRequest request{.kind = DraftKind::Mask};
        model->fill(request);
        model->remember();
        if (dataset.reading().masks.kind == MaskSearch::Kind::None) dataset.choose({{"data.masks", "files"}});
        workspace.preparation.start({.path = dataset.path(), .reading = dataset.reading(), .drafting = request});
        dialog->accept();
    });
    QPushButton* cancel = button("cancel-masking", Tr::tr("Cancel"), [dialog] { dialog->reject(); });
    layOutPage(*dialog, {advice, form, note, row({grow(), cancel, start})});
    dialog->layout()->setSizeConstraint(QLayout::SetFixedSize);
    cancel->setAutoDefault(false);
    start->setDefault(true);
    const auto reconsider = [model, note, start] {
        const std::int64_t bytes = model->bytesToDownload();
        start->setText(bytes > 0 ? Tr::tr("Download %1 and mask").arg(formatSize(bytes)) : Tr::tr("Make the masks"));
        start->setEnabled(model->isComplete());
        if (model->failure()) note->setMessage(Tone::Warning, say(*model->failure()));
    };
    QObject::connect(model, &ModelChoice::changed, dialog, reconsider);
    reconsider();
    return dialog;
}

}  // namespace danlu
