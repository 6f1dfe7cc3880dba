#include "ui/widgets/clip_player.h"

#include <QKeyEvent>
#include <QPainter>
#include <QStyle>
#include <chrono>

#include "app/preferences/language.h"
#include "ui/widgets/controls.h"

namespace danlu {
namespace {

// Together these keep a player under 130 MB.
constexpr int kLongestSide = 576;
constexpr int kMostFrames = 129;
constexpr std::chrono::milliseconds kTick{20};

}  // namespace

ClipPlayer::ClipPlayer(const char* name, SoundDevice& sound) : m_device(sound) {
    setObjectName(name);
    m_sound = new SoundSwitch(*this, sound);
    setAccessibleName(Tr::tr("Video player"));
    setFocusPolicy(Qt::TabFocus);
    setMinimumSize(96, 96);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    connect(&m_timer, &QTimer::timeout, this, &ClipPlayer::advance);
}

void ClipPlayer::play(const ClipFile& file) {
    if (file == m_file) return;
    m_file = file;
    m_background.cancel();
    if (file.path.empty()) {
        setClip({});
    } else {
        loadClip(m_background, file, kLongestSide, kMostFrames, [this](const Clip& clip) { setClip(clip); });
    }
}

void ClipPlayer::setTitle(const QString& title, TextRole role) {
    m_title = title;
    setAccessibleName(title);
    setFont(fontFor(role));
    setTextColor(*this, role == TextRole::Muted ? theme().muted : theme().text);
    m_sound->placeIn(pictureFrame());
    update();
}

void ClipPlayer::setHint(const QString& hint) {
    if (std::exchange(m_hint, hint) != hint) update();
}

void ClipPlayer::setClip(const Clip& clip) {
    m_clip = clip;
    m_frame = 0;
    m_paused = false;
    m_timer.stop();
    m_clipPath = m_file.path;
    m_sound->rest();
    m_sound->setVisible(clip.hasSound);
    m_sound->placeIn(pictureFrame());
    if (clip.frames.size() > 1) m_timer.start(kTick);
    update();
}

void ClipPlayer::advance() {
    if (m_paused) return m_sound->rest();
    m_sound->leadLoop(m_clipPath, m_clip, m_frame);
    const qsizetype frame = static_cast<qsizetype>(m_device.loopSeconds() * m_clip.fps) % m_clip.frames.size();
    if (std::exchange(m_frame, frame) != frame) update();
}

int ClipPlayer::titleHeight() const {
    return m_title.isEmpty() ? 0 : fontMetrics().height() + space::kSmall;
}

QRect ClipPlayer::pictureFrame() const {
    const QRect room = rect().adjusted(0, 0, 0, -titleHeight());
    const QSize shape = m_file.size.isEmpty() ? room.size() : m_file.size.scaled(room.size(), Qt::KeepAspectRatio);
    return QStyle::alignedRect(Qt::LeftToRight, Qt::AlignCenter, shape, room);
}

void ClipPlayer::resizeEvent(QResizeEvent* /*event*/) {
    m_sound->placeIn(pictureFrame());
}

void ClipPlayer::paintEvent(QPaintEvent* /*event*/) {
    const QRect frame = pictureFrame();
    QPainter painter(this);
    painter.drawText(QRect(0, frame.bottom() + 1, width(), titleHeight()), Qt::AlignCenter, m_title);
    if (m_clip.frames.isEmpty()) {
        drawPanel(painter, frame, theme().wash(theme().text, 0.05F));
        painter.setFont(fontFor(TextRole::Caption));
        painter.setPen(theme().muted);
        const QRect inner = frame.adjusted(space::kMedium, 0, -space::kMedium, 0);
        if (m_clip.problem) painter.drawText(inner, Qt::AlignCenter | Qt::TextWordWrap, say(*m_clip.problem));
        if (m_file.path.empty()) painter.drawText(inner, Qt::AlignCenter | Qt::TextWordWrap, m_hint);
    } else {
        drawPicture(painter, frame, m_clip.frames.at(m_frame));
    }
    if (hasFocus()) drawPanel(painter, frame, Qt::transparent, theme().accent);
}

void ClipPlayer::mousePressEvent(QMouseEvent* /*event*/) {
    m_paused = !m_paused;
}

void ClipPlayer::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Space) {
        m_paused = !m_paused;
    } else {
        QWidget::keyPressEvent(event);
    }
}

}  // namespace danlu
