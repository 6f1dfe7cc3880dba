#include "ui/media/video/item_player.h"

#include <QKeyEvent>
#include <QPainter>
#include <QPainterPath>

#include "app/preferences/language.h"
#include "dataset/media/frame_reader.h"
#include "ui/theme/theme.h"

namespace danlu {
namespace {

constexpr int kLongestOriginalSide = 960;
constexpr double kFastestOriginal = 60;

Shot originalOf(const fs::path& file, const PictureTrack& picture) {
    Shot shot{file, shrunkTo(picture.width, picture.height, kLongestOriginalSide), 1};
    if (!picture.isStill() && picture.seconds > 0) {
        shot.fps = std::min(picture.fps(), kFastestOriginal);
        shot.bucket.frames = framesWithin(picture.seconds, shot.fps);
    }
    return shot;
}

QRectF cropOf(const DatasetItem& item) {
    if (!item.picture || item.usage.windows.empty()) return {0, 0, 1, 1};
    const PictureTrack& picture = *item.picture;
    const Crop crop = centreCrop(picture.width, picture.height, item.usage.windows.front().bucket);
    return QTransform::fromScale(1.0 / picture.width, 1.0 / picture.height)
        .mapRect(QRectF(crop.left, crop.top, crop.width, crop.height));
}

}  // namespace

ItemPlayer::ItemPlayer() {
    setObjectName("item-player");
    setAccessibleName(Tr::tr("Video player"));
    setToolTip(Tr::tr("Space pauses, the arrow keys step, and I and O trim the clip here."));
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(96, 96);
    m_timer.setTimerType(Qt::PreciseTimer);
    connect(&m_timer, &QTimer::timeout, this, [this] {
        if (!m_isPaused && !m_stream.isBusy()) step(1);
    });
}

void ItemPlayer::setItem(const DatasetItem& item) {
    std::vector<Shot> original;
    if (item.picture) original.push_back(originalOf(item.path, *item.picture));
    std::vector<Shot> windows;
    windows.reserve(item.usage.windows.size());
    for (const Window& window : item.usage.windows) {
        windows.push_back({item.path, window.bucket, item.usage.fps, window.startSeconds});
    }
    const bool isSameClip = original == m_original && item.contentHash == m_contentHash;
    if (isSameClip && windows == m_windows) return;
    const double time = isSameClip ? seconds() : 0;
    m_original = std::move(original);
    m_windows = std::move(windows);
    m_contentHash = item.contentHash;
    m_crop = cropOf(item);
    m_stream.cancel();
    if (!isSameClip) m_isPaused = false;
    goTo(positionAt(time));
}

void ItemPlayer::setShowsOriginal(bool original) {
    if (original == m_showsOriginal) return;
    const double time = seconds();
    m_showsOriginal = original;
    m_stream.cancel();
    goTo(positionAt(time));
}

void ItemPlayer::seek(double seconds) {
    m_isPaused = true;
    goTo(positionAt(seconds));
}

double ItemPlayer::seconds() const {
    if (shots().empty()) return 0;
    const Shot& shot = shots().at(m_position.shot);
    return shot.startSeconds + m_position.frame / shot.fps;
}

double ItemPlayer::nextSeconds() const {
    return shots().empty() ? 0 : seconds() + 1 / shots().at(m_position.shot).fps;
}

ItemPlayer::Position ItemPlayer::positionAt(double seconds) const {
    Position position;
    for (int index = 0; index < std::ssize(shots()); ++index) {
        const Shot& shot = shots()[index];
        if (shot.startSeconds > seconds) continue;
        const auto frame = static_cast<int>((seconds - shot.startSeconds) * shot.fps + 1e-6);
        position = {index, std::min(frame, shot.bucket.frames - 1)};
        if (frame < shot.bucket.frames) break;
    }
    return position;
}

void ItemPlayer::step(int frames) {
    if (shots().empty()) return;
    const int count = static_cast<int>(shots().size());
    Position next{m_position.shot, m_position.frame + frames};
    if (next.frame < 0) {
        next.shot = (next.shot + count - 1) % count;
        next.frame = shots()[next.shot].bucket.frames - 1;
    } else if (next.frame >= shots()[next.shot].bucket.frames) {
        next = {(next.shot + 1) % count, 0};
    }
    goTo(next);
}

void ItemPlayer::goTo(Position position) {
    m_position = position;
    if (shots().empty()) {
        m_timer.stop();
        m_frame = {};
        m_problem.reset();
        update();
    } else if (isVisible()) {
        const Shot& shot = shots().at(position.shot);
        const int interval = qRound(1000 / shot.fps);
        if (shots().size() == 1 && shot.bucket.frames == 1) {
            m_timer.stop();
        } else if (!m_timer.isActive() || m_timer.interval() != interval) {
            m_timer.start(interval);
        }
        // A drag asks for more frames than can be decoded. Withdrawing each would show none.
        m_wantsFrame = true;
        if (!m_stream.isBusy()) fetch();
    }
    Q_EMIT moved();
}

void ItemPlayer::fetch() {
    m_wantsFrame = false;
    m_stream.fetch(shots().at(m_position.shot), m_position.frame,
                   [this](const QImage& frame, const std::optional<Message>& problem) {
                       m_frame = frame;
                       m_problem = problem;
                       if (problem) m_timer.stop();
                       if (m_wantsFrame) fetch();
                       update();
                   });
}

void ItemPlayer::paintEvent(QPaintEvent* /*event*/) {
    const Theme& colors = theme();
    QPainter painter(this);
    drawPanel(painter, rect(), colors.wash(colors.text, 0.05F));
    painter.setFont(fontFor(TextRole::Caption));
    if (m_problem) {
        painter.setPen(colors.muted);
        painter.drawText(rect().adjusted(space::kMedium, 0, -space::kMedium, 0), Qt::AlignCenter | Qt::TextWordWrap,
                         say(*m_problem));
    }
    drawPicture(painter, rect(), m_frame);
    if (playsOriginal() && !m_frame.isNull() && m_crop != QRectF(0, 0, 1, 1)) {
        QRect picture({}, m_frame.size().scaled(size(), Qt::KeepAspectRatio));
        picture.moveCenter(rect().center());
        const QRectF kept =
            QTransform(picture.width(), 0, 0, picture.height(), picture.x(), picture.y()).mapRect(m_crop);
        QPainterPath lost;
        lost.addRect(picture);
        lost.addRect(kept);
        painter.fillPath(lost, QColor(0, 0, 0, 150));
        drawPanel(painter, kept, Qt::transparent, colors.accent, 0);
    }
    if (hasFocus()) drawPanel(painter, rect(), Qt::transparent, colors.accent);
}

void ItemPlayer::mousePressEvent(QMouseEvent* /*event*/) {
    m_isPaused = !m_isPaused;
}

void ItemPlayer::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Space) {
        m_isPaused = !m_isPaused;
    } else if (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right) {
        m_isPaused = true;
        step(event->key() == Qt::Key_Left ? -1 : 1);
    } else {
        QWidget::keyPressEvent(event);
    }
}

void ItemPlayer::showEvent(QShowEvent* /*event*/) {
    goTo(m_position);
}

void ItemPlayer::hideEvent(QHideEvent* /*event*/) {
    m_timer.stop();
    m_stream.cancel();
}

}  // namespace danlu
