#include "ui/widgets/sound_player.h"

#include <QKeyEvent>
#include <QPainter>
#include <QPainterPath>

#include "app/preferences/language.h"
#include "base/error.h"
#include "dataset/item_name.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString formatPlayTime(double seconds, double whole) {
    return whole < 60 ? QString::number(seconds, 'f', 1) : QString::fromStdString(asClock(seconds));
}

/// On a plate, so that it can be read over any picture.
void drawPlate(QPainter& painter, const QRect& area, int alignment, const QString& text, const QColor& color) {
    const QRect inner = area.adjusted(space::kSmall, space::kTiny, -space::kSmall, -space::kTiny);
    const QRect bounds = painter.boundingRect(inner, alignment | Qt::TextWordWrap, text);
    QColor plate = theme().card;
    plate.setAlphaF(0.88F);
    drawPanel(painter, bounds.adjusted(-space::kTiny, 0, space::kTiny, 0), plate, Qt::transparent, space::kTiny);
    painter.setPen(color);
    painter.drawText(inner, alignment | Qt::TextWordWrap, text);
}

}  // namespace

SoundPlayer::SoundPlayer(const char* name, SoundDevice& device, View view)
    : m_view(view), m_button(button("", {}, [this] { togglePlaying(); })), m_playback(device) {
    setObjectName(name);
    setAccessibleName(Tr::tr("Sound player"));
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(160, 56);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    m_button->setObjectName(objectName() + "-play");
    m_button->setFixedSize(kControlHeight, kControlHeight);
    m_button->setFocusPolicy(Qt::NoFocus);
    setLayout(row({m_button, grow()}));
    connect(&m_playback, &Playback::changed, this, &SoundPlayer::showState);
    showState();
}

void SoundPlayer::setSound(const fs::path& file, double startSeconds, double seconds) {
    const SoundRange range{file, startSeconds, seconds};
    if (range == m_range) return;
    m_range = range;
    m_picture = {};
    m_playback.setRange(range);
    load();
}

void SoundPlayer::setView(View view) {
    if (std::exchange(m_view, view) != view) load();
}

void SoundPlayer::setHint(const QString& hint) {
    if (std::exchange(m_hint, hint) != hint) update();
}

void SoundPlayer::togglePlaying() {
    m_playback.isPlaying() ? m_playback.pause() : m_playback.play();
}

void SoundPlayer::load() {
    m_background.cancel();
    m_image = {};
    m_problem.reset();
    update();
    if (m_range.file.empty()) return;
    m_background.start([this, range = m_range, view = m_view](const Background::Task& task) {
        const auto picture = std::make_shared<SoundPicture>();
        std::optional<Message> problem;
        try {
            if (!task.cancelled())
                *picture = pictureOf(range, view == View::Spectrogram, [&] { return task.cancelled(); });
        } catch (const std::exception& error) {
            problem = describe(error);
        }
        task.post([this, picture, problem] {
            m_picture = std::move(*picture);
            m_image = {};
            m_problem = problem;
            update();
        });
    });
}

void SoundPlayer::showState() {
    const QString action = m_playback.isPlaying() ? Tr::tr("Pause") : Tr::tr("Play");
    if (m_button->toolTip() != action) {
        m_button->setIcon(tintedIcon(m_playback.isPlaying() ? "pause" : "play", theme().accent));
        m_button->setToolTip(action);
        m_button->setAccessibleName(action);
    }
    m_button->setEnabled(!m_range.file.empty());
    setAccessibleDescription(m_playback.problem() ? say(*m_playback.problem()) : QString());
    setToolTip(accessibleDescription().isEmpty() ? QString() : plainToolTip(accessibleDescription()));
    update();
}

QRect SoundPlayer::pictureFrame() const {
    return rect().adjusted(kControlHeight + space::kSmall, 0, 0, 0);
}

void SoundPlayer::paintEvent(QPaintEvent* /*event*/) {
    const Theme& colors = theme();
    const QRect frame = pictureFrame();
    QPainter painter(this);
    painter.setFont(fontFor(TextRole::Caption));
    drawPanel(painter, frame, colors.wash(colors.text, 0.05F));
    if (seconds() > 0) paintPicture(painter, frame);
    if (const std::optional<Message>& problem = m_problem ? m_problem : m_playback.problem()) {
        drawPlate(painter, frame, Qt::AlignCenter, say(*problem), colors.warning);
    } else if (seconds() > 0) {
        QString time = seconds() < 60 ? Tr::tr("%1 s").arg(formatPlayTime(seconds(), seconds()))
                                      : formatPlayTime(seconds(), seconds());
        if (m_playback.position() > 0) time.prepend(formatPlayTime(m_playback.position(), seconds()) + " / ");
        drawPlate(painter, frame, Qt::AlignRight | Qt::AlignTop, time, colors.muted);
    } else if (m_range.file.empty()) {
        painter.setPen(colors.muted);
        painter.drawText(frame.adjusted(space::kMedium, 0, -space::kMedium, 0), Qt::AlignCenter | Qt::TextWordWrap,
                         m_hint);
    }
    if (hasFocus()) drawPanel(painter, frame, Qt::transparent, colors.accent);
}

void SoundPlayer::paintPicture(QPainter& painter, const QRect& frame) {
    const bool isWave = m_view == View::Waveform;
    const QRect area = isWave ? frame.adjusted(0, space::kTiny, 0, -space::kTiny) : frame;
    const QSize pixels = area.size() * devicePixelRatio();
    if (m_image.size() != pixels) {
        m_image = isWave ? tinted(waveformMask(m_picture, pixels), theme().accent) : spectrogramOf(m_picture);
        if (!isWave && !m_image.isNull())
            m_image = m_image.scaled(pixels, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
    }
    QPainterPath outline;
    outline.addRoundedRect(frame, kRadius, kRadius);
    painter.save();
    painter.setClipPath(outline);
    painter.drawImage(area, m_image);
    if (m_playback.position() > 0) {
        const double x = frame.left() + frame.width() * std::min(m_playback.position() / seconds(), 1.0);
        painter.fillRect(QRectF(x - 1, frame.top(), 2, frame.height()), isWave ? theme().text : QColor(Qt::white));
    }
    painter.restore();
}

void SoundPlayer::mousePressEvent(QMouseEvent* event) {
    m_isDragging = event->button() == Qt::LeftButton && seconds() > 0 && pictureFrame().contains(event->pos());
    if (m_isDragging) m_playback.pause();
    mouseMoveEvent(event);
}

void SoundPlayer::mouseMoveEvent(QMouseEvent* event) {
    const QRect frame = pictureFrame();
    if (m_isDragging)
        m_playback.seek(seconds() * std::clamp((event->position().x() - frame.left()) / frame.width(), 0.0, 1.0));
}

void SoundPlayer::mouseReleaseEvent(QMouseEvent* /*event*/) {
    if (std::exchange(m_isDragging, false)) m_playback.play();
}

void SoundPlayer::keyPressEvent(QKeyEvent* event) {
    const double skip = std::max(1.0, seconds() / 30);
    if (event->key() == Qt::Key_Space) {
        togglePlaying();
    } else if (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right) {
        m_playback.seek(std::min(seconds(), m_playback.position() + (event->key() == Qt::Key_Left ? -skip : skip)));
    } else if (event->key() == Qt::Key_Home) {
        m_playback.seek(0);
    } else {
        QWidget::keyPressEvent(event);
    }
}

void SoundPlayer::hideEvent(QHideEvent* event) {
    // Not when the window is minimised: the user may go on listening.
    if (!event->spontaneous()) m_playback.pause();
}

}  // namespace danlu
