#include "ui/dataset/masks/mask_dialog.h"

#include <QAction>
#include <QMessageBox>
#include <QSlider>

#include "app/preferences/language.h"
#include "base/error.h"
#include "ui/dataset/switch_buttons.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString adviceOnPainting(const DatasetItem& item) {
    if (hasMovingMask(item)) return Tr::tr("This mask moves with its clip. Remove it to paint one that stands still.");
    const QString use = Tr::tr(
        "What lies under the veil does not train. Paint a subject to learn it without its background, or invert the "
        "mask and veil a watermark.");
    return item.hasDuration() ? Tr::tr("%1 One mask serves every frame of the file.").arg(use) : use;
}

}  // namespace

MaskDialog::MaskDialog(DatasetModel& dataset, const DatasetItem& item, double seconds, QWidget* parent)
    : QDialog(parent) {
    setObjectName("mask-dialog");
    setWindowTitle(Tr::tr("Mask of %1").arg(dataset.nameOf(item)));
    setAttribute(Qt::WA_DeleteOnClose);
    const auto save = [this, &dataset, item](const QImage& levels) {
        dataset.saveMask(item, levels);
        accept();
    };
    auto* note = new Banner("mask-note");
    QWidget* tools = buildTools();
    QPushButton* remove = button("remove-mask", Tr::tr("Remove the mask"), [save] { save({}); });
    QPushButton* keep = primaryButton("save-mask", Tr::tr("Save"), [this, save] { save(m_canvas->levels()); });
    layOutPage(*this, {paragraph(adviceOnPainting(item), TextRole::Muted), note, tools, grow(m_canvas),
                       row({remove, grow(), button("cancel-mask", Tr::tr("Cancel"), [this] { reject(); }), keep})});
    for (QPushButton* each : findChildren<QPushButton*>()) each->setAutoDefault(false);
    keep->setDefault(true);
    keep->setEnabled(false);
    remove->setVisible(!maskFileOf(item).empty());
    for (QWidget* part : std::initializer_list<QWidget*>{tools, m_canvas}) part->setEnabled(!hasMovingMask(item));
    connect(m_canvas, &MaskCanvas::changed, keep, [this, keep] { keep->setEnabled(m_canvas->isChanged()); });
    resize(860, 640);

    m_reading.start([this, item, seconds, note](const Background::Task& task) {
        try {
            task.post([this, sheet = readMaskSheet(item, seconds)] { m_canvas->setSheet(sheet); });
        } catch (const std::exception& error) {
            task.post([note, problem = describe(error)] { note->setMessage(Tone::Danger, say(problem)); });
        }
    });
}

QWidget* MaskDialog::buildTools() {
    auto* brushes = new SwitchButtons({{"brush-trains", Tr::tr("Paint what trains")}, {"brush-veils", Tr::tr("Veil")}},
                                      [this](int brush) { m_canvas->setPaintsWhatTrains(brush == 0); });
    brushes->setToolTip(Tr::tr("The right mouse button does the opposite, and the wheel changes the size."));
    auto* size = new QSlider(Qt::Horizontal);
    size->setAccessibleName(Tr::tr("Brush size"));
    size->setRange(MaskCanvas::kSmallestBrush, MaskCanvas::kLargestBrush);
    size->setValue(m_canvas->brushSize());
    connect(size, &QSlider::valueChanged, m_canvas, &MaskCanvas::setBrushSize);
    connect(m_canvas, &MaskCanvas::brushResized, size, &QSlider::setValue);
    addAction({}, QKeySequence::Undo, m_canvas, &MaskCanvas::undo);
    return group(row({brushes, label(size->accessibleName(), TextRole::Muted), grow(size),
                      button("invert-mask", Tr::tr("Invert"), [this] { m_canvas->invert(); }),
                      button("undo-stroke", Tr::tr("Undo"), [this] { m_canvas->undo(); })}));
}

void MaskDialog::reject() {
    const auto wantsToDiscard = [this] {
        return QMessageBox::question(this, Tr::tr("Mask"), Tr::tr("Close without saving what you painted?"),
                                     QMessageBox::Discard | QMessageBox::Cancel) == QMessageBox::Discard;
    };
    if (!m_canvas->isChanged() || wantsToDiscard()) QDialog::reject();
}

}  // namespace danlu
