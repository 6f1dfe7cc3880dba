#include "ui/widgets/sound_switch.h"

#include <QAction>
#include <QToolTip>
#include <algorithm>

#include "app/preferences/language.h"
#include "ui/widgets/controls.h"

namespace danlu {

SoundSwitch::SoundSwitch(QWidget& player, SoundDevice& device)
    : QPushButton(&player), m_device(device), m_playback(device) {
    setObjectName(player.objectName() + "-sound");
    setAccessibleName(Tr::tr("Sound"));
    setCheckable(true);
    setFixedSize(kControlHeight, kControlHeight);
    setFocusPolicy(Qt::TabFocus);
    setCursor(Qt::ArrowCursor);
    hide();
    player.addAction({}, Qt::Key_M, this, [this] { setChecked(isChecked() == isHidden()); })
        ->setShortcutContext(Qt::WidgetShortcut);
    connect(this, &QPushButton::toggled, this, [this, &device](bool isOn) {
        isOn ? device.handTo(m_playback) : rest();
        showState();
    });
    connect(&m_playback, &Playback::ended, this, [this] { m_hasEnded = true; });
    connect(&m_playback, &Playback::displaced, this, [this] { setChecked(false); });
    connect(&m_playback, &Playback::changed, this, [this] {
        if (!m_playback.problem() || !isChecked()) return;
        const QString problem = say(*m_playback.problem());
        setChecked(false);
        setAccessibleDescription(problem);
        setToolTip(plainToolTip(problem));
        QToolTip::showText(mapToGlobal(rect().bottomLeft()), toolTip(), this);
    });
    showState();
}

std::optional<double> SoundSwitch::lead(const SoundRange& range, double seconds) {
    if (!isChecked() || !isVisible()) return std::nullopt;
    if (std::exchange(m_hasEnded, false) && range == m_range) return range.seconds;
    if (!m_playback.isPlaying() || range != m_range) {
        m_playback.setRange(m_range = range);
        m_playback.seek(seconds);
        m_playback.play();
    }
    return m_playback.heardSeconds();
}

void SoundSwitch::leadLoop(const fs::path& file, const Clip& clip, qsizetype frame) {
    const auto count = static_cast<double>(clip.frames.size());
    const std::optional<double> heard = lead({file, 0, count / clip.fps, true}, static_cast<double>(frame) / clip.fps);
    // A device may take a moment to say that it has ended, and the last frame waits for that.
    if (heard) m_device.setLoopSeconds(isPlaying() ? std::min(*heard + 1e-6, (count - 0.5) / clip.fps) : 0);
}

void SoundSwitch::rest() {
    m_hasEnded = false;
    if (m_playback.isPlaying() || m_playback.problem()) m_playback.setRange(m_range);
}

void SoundSwitch::placeIn(const QRect& picture) {
    move(picture.right() - width() - space::kTiny + 1, picture.bottom() - height() - space::kTiny + 1);
}

void SoundSwitch::hideEvent(QHideEvent* /*event*/) {
    rest();
}

void SoundSwitch::showState() {
    setIcon(isChecked() ? tintedIcon("audible", theme().accent) : tintedIcon("muted", theme().muted));
    setToolTip(isChecked() ? Tr::tr("Mute (M)") : Tr::tr("Play with sound (M)"));
    setAccessibleDescription({});
}

}  // namespace danlu
