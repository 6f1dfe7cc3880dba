#include "ui/wizard/settings/plain_fields.h"

#include <QCheckBox>
#include <QComboBox>
#include <algorithm>
#include <cmath>

#include "app/preferences/language.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

struct NamedSize {
    const char* name;
    QSize size;
};

QList<NamedSize> namedSizes() {
    return {{"360p", {640, 352}}, {"480p", {832, 480}}, {"540p", {960, 544}}, {"720p", {1280, 720}}};
}

/// Models round a size in their own ways, so one that is near a named one gets that name.
QString nameOfSize(QSize size) {
    for (const NamedSize& named : namedSizes()) {
        const double ratio =
            static_cast<double>(size.width() * size.height()) / (named.size.width() * named.size.height());
        if (std::abs(ratio - 1) < 0.04) return named.name;
    }
    return QString("%1 × %2").arg(size.width()).arg(size.height());
}

QString nameOfLength(int frames, double fps) {
    if (frames == 1) return Tr::tr("Pictures only");
    return Tr::tr("%1 s · %2 frames").arg(QString::number(std::round(10 * (frames - 1) / fps) / 10)).arg(frames);
}

int wholeValue(const SettingValue& value) {
    return static_cast<int>(value.number().value_or(0));
}

QWidget* titledBox(QComboBox* box, const char* name, const QString& title, const QString& help) {
    box->setObjectName(name);
    box->setAccessibleName(title);
    box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QWidget* whole = group(column({elidedLabel(title), box, grow()}, space::kTiny));
    whole->setToolTip(plainToolTip(help));
    return whole;
}

/// Leaves the entries alone where it can, since the user may have the list open.
void offerEntries(QComboBox& box, const QList<std::pair<QString, QVariant>>& entries, const QVariant& chosen) {
    const QSignalBlocker quiet(box);
    while (box.count() > entries.size()) box.removeItem(box.count() - 1);
    for (int index = 0; index < entries.size(); ++index) {
        if (index == box.count()) box.addItem({});
        box.setItemText(index, entries[index].first);
        box.setItemData(index, entries[index].second);
    }
    box.setCurrentIndex(chosen.isValid() ? box.findData(chosen) : 0);
}

}  // namespace

QWidget* sizeField(JobDraft& draft) {
    auto* box = new QComboBox;
    const auto follow = [&draft, box] {
        const QSize size(wholeValue(draft.resolved("data.width")), wholeValue(draft.resolved("data.height")));
        const bool isChosen = draft.form().fixes("data.width") || draft.form().fixes("data.height");
        QList<std::pair<QString, QVariant>> entries{
            {isChosen || size.isEmpty() ? Tr::tr("Automatic") : Tr::tr("Automatic (%1)").arg(nameOfSize(size)), {}}};
        for (const NamedSize& named : namedSizes()) entries.append({named.name, named.size});
        if (isChosen && std::ranges::count(namedSizes(), size, &NamedSize::size) == 0)
            entries.append({QString("%1 × %2").arg(size.width()).arg(size.height()), size});
        offerEntries(*box, entries, isChosen ? QVariant(size) : QVariant());
    };
    QObject::connect(box, &QComboBox::currentIndexChanged, box, [&draft, box](int index) {
        const QSize size = box->currentData().toSize();
        draft.form().apply({{"data.width", index > 0 ? Json(size.width()) : Json()},
                            {"data.height", index > 0 ? Json(size.height()) : Json()}});
    });
    draft.watch(box, follow);
    follow();
    return titledBox(box, "clip-size", Tr::tr("Size"), Tr::tr("Clips are scaled to this area, each in its own shape."));
}

QWidget* lengthField(JobDraft& draft) {
    auto* box = new QComboBox;
    const auto follow = [&draft, box] {
        constexpr int kUsualStride = 4;
        const double fps = draft.resolved("data.fps").number().value_or(16);
        const int asked = wholeValue(draft.resolved("data.frames"));
        const int used = wholeValue(draft.used("data.frames"));
        const bool isChosen = draft.form().fixes("data.frames");
        const QString seconds =
            used == 1 ? Tr::tr("pictures") : Tr::tr("%1 s").arg(std::round(10 * (used - 1) / fps) / 10);
        QList<std::pair<QString, QVariant>> entries{
            {isChosen || used == 0 ? Tr::tr("Automatic") : Tr::tr("Automatic (%1)").arg(seconds), {}}};
        QList<int> lengths;
        for (const int whole : {0, 1, 2, 3, 4, 5})
            lengths << 1 + (kUsualStride * static_cast<int>(std::lround(whole * fps / kUsualStride)));
        if (isChosen && !lengths.contains(asked)) lengths << asked;
        for (const int frames : lengths) entries.append({nameOfLength(frames, fps), frames});
        offerEntries(*box, entries, isChosen ? QVariant(asked) : QVariant());
    };
    QObject::connect(box, &QComboBox::currentIndexChanged, box,
                     [&draft, box] { draft.form().enter("data.frames", box->currentData().toString()); });
    draft.watch(box, follow);
    follow();
    return titledBox(box, "clip-length", Tr::tr("Clip length"),
                     Tr::tr("Longer clips are cut into pieces of this length. Shorter ones train as they are."));
}

QWidget* turboField(JobDraft& draft) {
    auto* box = new QCheckBox(Tr::tr("Preview with Turbo, as most people generate"));
    box->setObjectName("preview-turbo");
    box->setToolTip(plainToolTip(say(findSetting("preview.turbo").help())));
    QObject::connect(box, &QCheckBox::clicked, box, [&draft](bool isOn) {
        draft.form().apply({{"preview.turbo", isOn ? Json(draft.turboTwin()) : Json()}});
    });
    const auto follow = [&draft, box] { box->setChecked(draft.form().fixes("preview.turbo")); };
    draft.watch(box, follow);
    follow();
    return box;
}

}  // namespace danlu
