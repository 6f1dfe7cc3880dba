#include "ui/media/video/clip_panel.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "app/format.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "dataset/buckets/cutting.h"
#include "dataset/item_name.h"
#include "ui/dataset/masks/mask_dialog.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kTrimFieldWidth = 60;

QString formatNumber(double number) {
    return QString::number(std::round(number * 100) / 100, 'g', 8);
}

QString describeShape(int width, int height, int frames) {
    if (frames == 1) return QString("%1 × %2").arg(width).arg(height);
    return formatClipSize(QString::number(width), QString::number(height), QString::number(frames));
}

QString describeSound(const SoundTrack& sound) {
    if (sound.failure) return Tr::tr("unreadable sound");
    if (sound.audible.empty()) return Tr::tr("silent");
    if (sound.channels <= 2) return sound.channels == 1 ? Tr::tr("mono") : Tr::tr("stereo");
    return Tr::tr("%1 channels").arg(sound.channels);
}

QString describeOriginal(const DatasetItem& item) {
    const PictureTrack& picture = *item.picture;
    QString shape = describeShape(picture.width, picture.height, picture.frames);
    if (picture.isStill()) return shape;
    return shape + " · " + formatDuration(picture.seconds) +
           (item.sound ? " · " + describeSound(*item.sound) : QString());
}

QString describeUsage(const DatasetItem& item) {
    const Usage& usage = item.usage;
    if (!item.usable || usage.windows.empty()) return {};
    const Bucket& bucket = usage.windows.front().bucket;
    QString shape = describeShape(bucket.width, bucket.height, bucket.frames);
    if (!item.hasDuration()) {
        for (const Window& other : usage.windows | std::views::drop(1))
            shape += " · " + describeShape(other.bucket.width, other.bucket.height, 1);
    } else if (usage.windows.size() > 1)
        shape = Tr::tr("%1, the first of %2 samples").arg(shape).arg(usage.windows.size());
    QString use = item.marks.heldOut ? Tr::tr("Validates as %1").arg(shape) : Tr::tr("Trains as %1").arg(shape);
    if (item.hasDuration())
        use = Tr::tr("%1 (%2 usable at %3 fps)").arg(use).arg(usage.usableFrames).arg(formatNumber(usage.fps));
    if (!usage.trainsSound) return use;
    return (*usage.trainsSound ? Tr::tr("%1, with its sound") : Tr::tr("%1, picture only")).arg(use);
}

/// The item's crop after one press of an arrow key, in shares of the picture's sides.
QRectF nudgedCrop(const DatasetItem& item, QPoint direction, bool resizes) {
    constexpr int kStepsToCross = 50;
    const QSize whole(item.picture->width, item.picture->height);
    QRect crop({}, whole);
    if (const std::optional<Crop> region = regionOf(item); region && region->width > 0 && region->height > 0)
        crop.setRect(region->left, region->top, region->width, region->height);
    const QPoint step = direction * std::max(1, std::max(whole.width(), whole.height()) / kStepsToCross);
    if (resizes) {
        crop.setSize((crop.size() + QSize(step.x(), step.y())).boundedTo(whole).expandedTo({1, 1}));
    } else {
        crop.translate(step);
    }
    crop.moveTo(std::clamp(crop.x(), 0, whole.width() - crop.width()),
                std::clamp(crop.y(), 0, whole.height() - crop.height()));
    return QTransform::fromScale(1.0 / whole.width(), 1.0 / whole.height()).mapRect(QRectF(crop));
}

}  // namespace

ClipPanel::ClipPanel(DatasetModel& dataset, SoundDevice& sound)
    : m_dataset(dataset),
      m_player(new ItemPlayer(sound)),
      m_sides(new SwitchButtons({{"show-trained", Tr::tr("As trained")}, {"show-original", Tr::tr("Original")}},
                                [this](int side) { m_player->setShowsOriginal(side == 1); })),
      m_start(trimField("trim-start", Tr::tr("Start of the trim, in seconds"), true)),
      m_end(trimField("trim-end", Tr::tr("End of the trim, in seconds"), false)),
      m_bar(new TimelineBar(dataset,
                            group(row({label(Tr::tr("Trim"), TextRole::Caption), m_start, m_end}, space::kTiny)))),
      m_uncrop(button("remove-crop", Tr::tr("Uncrop"), [this] { crop({}); })),
      m_mask(button("edit-mask", {}, [this] { editMask(); })),
      m_editor(new CaptionEditor(dataset, m_count,
                                 {.name = Tr::tr("Caption"),
                                  .placeholder = Tr::tr("Describe what it shows. Enter saves and goes to the next."),
                                  .pastLimit = Tr::tr("%1 of %2 tokens: the end is cut off")})),
      m_draft(new DraftNote(dataset, *m_editor)) {
    m_bar->setParent(this);
    m_mask->setToolTip(Tr::tr("Train only a part of the picture, such as a subject without its background"));
    m_name->setObjectName("item-name");
    m_usage->setObjectName("item-usage");
    m_editor->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    QBoxLayout* content =
        column({grow(m_player, 3), column({row({m_sides, grow(), m_mask}, space::kTiny), m_uncrop}, space::kTiny),
                grow(column({grow(m_editor), m_draft, m_count}, space::kTiny), 2), m_problems,
                column({m_name, m_size, m_usage}, 0)});
    content->setContentsMargins(space::kSmall, space::kSmall, space::kSmall, space::kTiny);
    setLayout(column({card(column({scrolling(content)}), space::kTiny)}));

    connect(m_player, &ItemPlayer::moved, this, [this] { m_bar->timeline().setPlayhead(m_player->seconds()); });
    connect(m_player, &ItemPlayer::cropped, this, &ClipPanel::crop);
    connect(&m_bar->timeline(), &Timeline::sought, this, [this](double seconds) {
        // Only the original has the frames outside the part that trains.
        m_sides->choose(1);
        m_player->seek(seconds);
    });
    const auto inItem = [this](double seconds) { return seconds - rangeOf(m_item).startSeconds; };
    connect(&m_bar->timeline(), &Timeline::trimmed, this,
            [this, inItem](double from, double to) { trim({inItem(from), inItem(to)}); });
    const auto addKey = [this](const QKeySequence& key, std::function<void()> action) {
        m_player->addAction({}, key, this, std::move(action))->setShortcutContext(Qt::WidgetShortcut);
    };
    addKey(Qt::Key_I, [this, inItem] { trim({inItem(m_player->seconds()), range().to}); });
    addKey(Qt::Key_O, [this, inItem] { trim({range().from, inItem(m_player->nextSeconds())}); });
    const auto nudge = [this](QPoint direction, bool resizes) {
        if (!m_item.picture) return;
        m_sides->choose(1);
        const QRectF shares = nudgedCrop(m_item, direction, resizes);
        if (m_item.marks.crop || shares != QRectF(0, 0, 1, 1)) crop(shares);
    };
    for (const auto& [key, direction] : {std::pair(Qt::Key_Left, QPoint(-1, 0)),
                                         {Qt::Key_Right, {1, 0}},
                                         {Qt::Key_Up, {0, -1}},
                                         {Qt::Key_Down, {0, 1}}}) {
        addKey(Qt::CTRL | key, std::bind_front(nudge, direction, true));
        addKey(Qt::SHIFT | key, std::bind_front(nudge, direction, false));
    }
}

QLineEdit* ClipPanel::trimField(const char* name, const QString& title, bool isStart) {
    auto* field = new QLineEdit;
    field->setObjectName(name);
    field->setAccessibleName(title);
    field->setToolTip(title);
    field->setFont(fontFor(TextRole::Caption));
    field->setFixedWidth(kTrimFieldWidth);
    connect(field, &QLineEdit::editingFinished, this, [this, field, isStart] {
        if (!field->isModified()) return;
        field->setModified(false);
        // A Chinese input method types full-width digits and full stops.
        const QString text =
            field->text().normalized(QString::NormalizationForm_KC).replace(u'。', '.').replace(',', '.');
        bool isNumber = false;
        double seconds = text.toDouble(&isNumber);
        if (text.trimmed().isEmpty()) seconds = isStart ? 0 : m_item.seconds();
        if (text.trimmed().isEmpty() || (isNumber && std::isfinite(seconds))) {
            trim(isStart ? Timeline::Span{seconds, range().to} : Timeline::Span{range().from, seconds});
        }
        showTrim();
    });
    return field;
}

void ClipPanel::setItem(const DatasetItem& item) {
    if (item.path != m_item.path || item.segment != m_item.segment) {
        for (QLineEdit* field : {m_start, m_end}) field->setModified(false);
    }
    m_item = item;
    m_bar->setItem(m_item);
    m_player->setItem(m_item);
    m_name->setText(m_dataset.nameOf(m_item));
    m_size->setText(m_item.picture ? describeOriginal(m_item) : QString());
    m_usage->setText(describeUsage(m_item));
    m_usage->setVisible(!m_usage->text().isEmpty());
    for (QWidget* part : std::initializer_list<QWidget*>{m_sides, m_size}) part->setVisible(m_item.picture.has_value());
    m_player->setVisible(m_item.picture || !m_item.examined);
    m_uncrop->setVisible(m_item.marks.crop.has_value());
    m_mask->setVisible(m_item.picture && m_dataset.path() != kStarter);
    const bool ignoresMasks = m_dataset.reading().masks.kind == MaskSearch::Kind::None;
    m_mask->setText(ignoresMasks ? Tr::tr("Use masks") : Tr::tr("Mask..."));
    m_draft->setItem(m_item);
    showProblems(*m_problems, m_dataset, m_item);
    m_editor->setItem(m_item);
    showTrim();
}

Timeline::Span ClipPanel::range() const {
    const ClipSelection& job = m_dataset.target().source.selection;
    const Marks& marks = m_item.marks;
    const double to = marks.isTrimmed() ? marks.toSeconds : job.toSeconds;
    return {marks.isTrimmed() ? marks.fromSeconds : job.fromSeconds,
            to > 0 ? std::min(to, m_item.seconds()) : m_item.seconds()};
}

void ClipPanel::trim(Timeline::Span span) {
    const auto toMilliseconds = [](double seconds) { return std::round(seconds * 1000) / 1000; };
    Marks marks = m_item.marks;
    marks.fromSeconds = toMilliseconds(std::max(span.from, 0.0));
    marks.toSeconds = span.to >= m_item.seconds() - 0.005 ? 0 : toMilliseconds(span.to);
    const bool leavesSome = std::min(span.to, m_item.seconds()) - marks.fromSeconds > 0.001;
    if (m_item.hasDuration() && leavesSome && marks != m_item.marks) {
        m_item.marks = marks;
        m_dataset.saveMarks({MarkEdit::of(m_item)});
    }
    showTrim();
}

void ClipPanel::crop(const std::optional<QRectF>& shares) {
    constexpr int kLeastSide = 16;
    if (!m_item.picture) return;
    MarkEdit edit = MarkEdit::of(m_item);
    edit.marks.crop.reset();
    if (shares) {
        const QRect pixels =
            QTransform::fromScale(m_item.picture->width, m_item.picture->height).mapRect(*shares).toRect();
        if (std::min(pixels.width(), pixels.height()) < kLeastSide) return;
        edit.marks.crop = Crop{pixels.x(), pixels.y(), pixels.width(), pixels.height()};
    }
    if (edit.marks == m_item.marks) return;
    m_item.marks = edit.marks;
    m_dataset.saveMarks({edit});
}

void ClipPanel::editMask() {
    // While the job ignores masks, the item's own is not known, and painting would replace it unseen.
    if (m_dataset.reading().masks.kind == MaskSearch::Kind::None) return m_dataset.choose({{"data.masks", "files"}});
    (new MaskDialog(m_dataset, m_item, m_player->seconds(), window()))->open();
}

void ClipPanel::showTrim() {
    const double start = rangeOf(m_item).startSeconds;
    m_bar->timeline().setTrim(Timeline::Span{start + range().from, start + range().to});
    if (!m_start->isModified()) m_start->setText(formatNumber(range().from));
    if (!m_end->isModified()) m_end->setText(formatNumber(range().to));
}

}  // namespace danlu
