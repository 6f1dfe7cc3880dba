#include "ui/media/speech/recording_panel.h"

#include <algorithm>

#include "app/dataset/dataset_rows.h"
#include "app/format.h"
#include "app/preferences/language.h"
#include "dataset/item_name.h"
#include "dataset/parts/splits.h"
#include "ui/dataset/switch_buttons.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString describeRecording(const DatasetItem& item) {
    QStringList facts{QString::fromStdString(item.speaker)};
    if (const auto& sound = item.sound) {
        facts << formatDuration(sound->seconds) << formatSampleRate(sound->sampleRate)
              << (sound->channels == 1 ? Tr::tr("mono") : Tr::tr("%1 channels, averaged").arg(sound->channels));
    }
    facts.removeAll({});
    return facts.join(" · ");
}

}  // namespace

RecordingPanel::RecordingPanel(DatasetModel& dataset, SoundDevice& sound)
    : m_dataset(dataset),
      m_player(new SoundPlayer("item-sound", sound)),
      m_views(new SwitchButtons({{"show-waveform", Tr::tr("Waveform")}, {"show-spectrogram", Tr::tr("Spectrogram")}},
                                [this](int view) { m_player->setView(static_cast<SoundPlayer::View>(view)); })),
      m_editor(new CaptionEditor(
          dataset, m_count,
          {.name = Tr::tr("Transcript"),
           .placeholder = Tr::tr("Write what is said. Ctrl+P plays; Enter saves and goes to the next."),
           .pastLimit = Tr::tr("%1 of %2 tokens")})),
      m_split(button("split-item", Tr::tr("Split at pauses"), [this] { m_dataset.split({m_item}); })),
      m_confirm(button("confirm-transcript", Tr::tr("Transcript is right"), [this] { m_editor->confirm(); })),
      m_join(button("join-parts", Tr::tr("Join the parts"), [this] { m_dataset.join({m_item}); })),
      m_draft(new DraftNote(dataset, *m_editor)),
      m_bar(new TimelineBar(dataset, nullptr)) {
    m_bar->setParent(this);
    constexpr int kPlayerHeight = 64;
    m_name->setObjectName("item-name");
    m_facts->setObjectName("item-facts");
    m_player->setFixedHeight(kPlayerHeight);
    m_editor->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    m_join->setToolTip(Tr::tr(
        "Makes the recording whole again. Corrected transcripts are kept, and come back when you split it again."));
    QBoxLayout* content = column({column({m_name, m_facts}, 0), m_player, row({m_views, grow()}),
                                  grow(column({grow(m_editor), m_draft, m_count}, space::kTiny)), m_problems,
                                  row({m_split, m_confirm, m_join, grow()})});
    content->setContentsMargins(space::kSmall, space::kSmall, space::kSmall, space::kSmall);
    setLayout(column({card(column({scrolling(content)}), space::kTiny)}));
    connect(&dataset, &DatasetModel::editingChanged, this, &RecordingPanel::showRemedies);
    connect(&m_player->playback(), &Playback::changed, this, [this] {
        const Playback& playback = m_player->playback();
        if (playback.isPlaying()) m_bar->timeline().setPlayhead(rangeOf(m_item).startSeconds + playback.position());
    });
    connect(&m_bar->timeline(), &Timeline::sought, this, [this](double seconds) {
        m_player->seek(std::clamp(seconds - rangeOf(m_item).startSeconds, 0.0, m_item.seconds()));
    });
    m_bar->timeline()
        .addAction({}, Qt::Key_Space, this, [this] { togglePlaying(); })
        ->setShortcutContext(Qt::WidgetShortcut);
}

void RecordingPanel::setItem(const DatasetItem& item) {
    // The file has been replaced under its name.
    if (m_item.examined && item.examined && item.contentHash != m_item.contentHash) m_player->setSound({});
    m_item = item;
    const bool hasSound = !m_item.examined || m_item.sound;
    const TimeRange range = rangeOf(m_item);
    m_player->setSound(hasSound ? m_item.path : fs::path(), range.startSeconds, range.seconds);
    for (QWidget* part : std::initializer_list<QWidget*>{m_player, m_views}) part->setVisible(hasSound);
    m_name->setText(m_dataset.nameOf(m_item));
    m_facts->setText(describeRecording(m_item));
    showProblems(*m_problems, m_dataset, m_item);
    m_editor->setItem(m_item);
    m_draft->setItem(m_item);
    m_bar->setItem(m_item);
    showRemedies();
}

void RecordingPanel::showRemedies() {
    m_split->setVisible(needsSplitting(m_item));
    m_split->setEnabled(m_dataset.editing().unsaved == 0);
    m_confirm->setVisible(hasProblem(m_item, ProblemKind::Unchecked) && !m_item.draft);
    m_join->setVisible(isPartOfSplit(m_item));
}

}  // namespace danlu
