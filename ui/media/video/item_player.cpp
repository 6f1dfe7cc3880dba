#include "ui/media/video/item_player.h"

#include <QApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QPainterPath>

#include "app/preferences/language.h"
#include "dataset/item_name.h"
#include "dataset/media/frame_reader.h"
#include "dataset/parts/cuts.h"
#include "ui/theme/theme.h"

namespace danlu {
namespace {

constexpr int kLongestOriginalSide = 960;
constexpr double kFastestOriginal = 60;

Shot originalOf(const DatasetItem& item) {
    const PictureTrack& picture = *item.picture;
    Shot shot{item.path, shrunkTo(picture.width, picture.height, kLongestOriginalSide), 1, rangeOf(item).startSeconds};
    if (!picture.isStill() && picture.seconds > 0) {
        shot.fps = std::min(picture.fps(), kFastestOriginal);
        shot.bucket.frames = framesWithin(picture.seconds, shot.fps);
    }
    return shot;
}

QRectF sharesOf(const Crop& crop, const PictureTrack& picture) {
    return QTransform::fromScale(1.0 / picture.width, 1.0 / picture.height)
        .mapRect(QRectF(crop.left, crop.top, crop.width, crop.height));
}

QRectF cropOf(const DatasetItem& item) {
    if (!item.picture || item.usage.windows.empty()) return {0, 0, 1, 1};
    const PictureTrack& picture = *item.picture;
    return sharesOf(centreCrop(picture.width, picture.height, item.usage.windows.front().bucket, item.usage.region),
                    picture);
}

}  // namespace

ItemPlayer::ItemPlayer(SoundDevice& sound) {
    setObjectName("item-player");
    m_sound = new SoundSwitch(*this, sound);
    setAccessibleName(Tr::tr("Picture"));
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(96, 96);
    setCursor(Qt::CrossCursor);
    m_timer.setTimerType(Qt::PreciseTimer);
    connect(&m_timer, &QTimer::timeout, this, &ItemPlayer::tick);
}

void ItemPlayer::setItem(const DatasetItem& item) {
    setAccessibleName(item.hasDuration() ? Tr::tr("Video player") : Tr::tr("Picture"));
    setToolTip(item.hasDuration()
                   ? Tr::tr("Drag to crop. A click or Space pauses, the arrow keys step, and I and O trim here.\n"
                            "With Ctrl, the arrow keys resize the crop; with Shift, they move it.")
                   : Tr::tr("Drag to crop. With Ctrl, the arrow keys resize the crop; with Shift, they move it."));
    m_sound->setVisible(item.isClipWithSound());
    std::vector<Shot> original;
    if (item.picture) original.push_back(originalOf(item));
    std::vector<Shot> windows;
    windows.reserve(item.usage.windows.size());
    for (const Window& window : item.usage.windows) {
        windows.push_back(
            {item.path, window.bucket, item.usage.fps, window.startSeconds, item.usage.region, item.mask});
    }
    // A still has no rate, and of its sizes the last is the largest.
    if (!item.hasDuration() && !windows.empty()) {
        windows.erase(windows.begin(), windows.end() - 1);
        windows.front().fps = 1;
    }
    const bool isSameClip = original == m_original && item.contentHash == m_contentHash;
    m_ownCrop =
        item.picture && item.marks.crop ? std::optional(sharesOf(*item.marks.crop, *item.picture)) : std::nullopt;
    update();
    if (isSameClip && windows == m_windows) return;
    // After a cut, the player stays where it was paused.
    const double start = rangeOf(item).startSeconds;
    const bool staysPut =
        isSameClip || (m_isPaused && !m_original.empty() && m_original.front().path == item.path &&
                       seconds() >= start && seconds() <= start + item.seconds() + kShortestPartSeconds);
    const double time = staysPut ? seconds() : 0;
    m_original = std::move(original);
    m_windows = std::move(windows);
    m_contentHash = item.contentHash;
    m_crop = cropOf(item);
    m_stream.cancel();
    m_sound->rest();
    m_position = {};
    m_isPaused = m_isPaused && staysPut;
    m_isPaused ? seek(time) : goTo(positionAt(time));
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
    m_sound->rest();
    if (!playsOriginal() || m_original.empty()) return goTo(positionAt(seconds));
    Shot shot = m_original.front();
    const double frame = (seconds - shot.startSeconds) * shot.fps + 1e-6;
    if (frame >= 0 && frame < shot.bucket.frames) return goTo(positionAt(seconds));
    shot.startSeconds = seconds;
    m_outside = shot;
    m_wantsFrame = true;
    if (!m_stream.isBusy()) fetch();
}

double ItemPlayer::seconds() const {
    if (m_outside) return m_outside->startSeconds;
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

void ItemPlayer::tick() {
    if (m_isPaused || shots().empty()) return m_sound->rest();
    const Shot& shot = shots().at(m_position.shot);
    const int frames = shot.bucket.frames;
    const std::optional<double> heard =
        m_sound->lead({shot.path, shot.startSeconds, frames / shot.fps, true}, m_position.frame / shot.fps);
    if (!heard) {
        if (!m_stream.isBusy()) step(1);
    } else if (!m_sound->isPlaying()) {
        step(frames);
    } else if (const int frame = std::min(static_cast<int>(*heard * shot.fps + 1e-6), frames - 1);
               frame > m_position.frame || m_outside) {
        goTo({m_position.shot, frame});
    }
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
    m_outside.reset();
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
    m_stream.fetch(m_outside.value_or(shots().at(m_position.shot)), m_outside ? 0 : m_position.frame,
                   [this](const QImage& frame, const std::optional<Message>& problem) {
                       m_frame = frame;
                       m_problem = problem;
                       if (problem) {
                           m_timer.stop();
                           m_sound->rest();
                       }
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
    if (!m_frame.isNull()) paintCrop(painter);
    if (hasFocus()) drawPanel(painter, rect(), Qt::transparent, colors.accent);
}

void ItemPlayer::resizeEvent(QResizeEvent* /*event*/) {
    m_sound->placeIn(rect());
}

QTransform ItemPlayer::placement() const {
    QRect picture({}, m_frame.size().scaled(size(), Qt::KeepAspectRatio));
    picture.moveCenter(rect().center());
    const QRectF shown = playsOriginal() ? QRectF(0, 0, 1, 1) : m_crop;
    return QTransform::fromTranslate(picture.x(), picture.y())
        .scale(picture.width() / shown.width(), picture.height() / shown.height())
        .translate(-shown.x(), -shown.y());
}

void ItemPlayer::paintCrop(QPainter& painter) const {
    constexpr double kHandle = 3;
    const bool isDragged = m_drag && m_drag->crop;
    const QRectF whole = playsOriginal() ? QRectF(0, 0, 1, 1) : m_crop;
    const QRectF kept = isDragged ? *m_drag->crop : m_crop;
    if (kept == whole) return;
    QPainterPath lost;
    lost.addRect(placement().mapRect(whole));
    lost.addRect(placement().mapRect(kept));
    painter.fillPath(lost, QColor(0, 0, 0, 150));
    const QRectF frame = placement().mapRect(isDragged ? kept : m_ownCrop.value_or(kept));
    drawPanel(painter, frame, Qt::transparent, theme().accent, 0);
    if (!isDragged && !m_ownCrop) return;
    for (const QPointF corner : {frame.topLeft(), frame.topRight(), frame.bottomLeft(), frame.bottomRight()})
        painter.fillRect(QRectF(corner, corner).adjusted(-kHandle, -kHandle, kHandle, kHandle), theme().accent);
}

void ItemPlayer::mousePressEvent(QMouseEvent* event) {
    constexpr double kReach = 14;
    if (event->button() != Qt::LeftButton || m_frame.isNull()) return;
    const QPointF point = placement().inverted().map(event->position());
    m_drag = {event->pos(), point};
    if (!playsOriginal() || !m_ownCrop) return;
    const QRectF own = *m_ownCrop;
    if (own.contains(point)) m_drag->anchor.reset();
    for (const QPointF corner : {own.topLeft(), own.topRight(), own.bottomLeft(), own.bottomRight()}) {
        if ((placement().map(corner) - event->position()).manhattanLength() < kReach)
            m_drag->anchor = 2 * own.center() - corner;
    }
}

void ItemPlayer::mouseMoveEvent(QMouseEvent* event) {
    if (!m_drag ||
        (!m_drag->crop && (event->pos() - m_drag->pressed).manhattanLength() < QApplication::startDragDistance()))
        return;
    const QTransform toShares = placement().inverted();
    const QPointF point = toShares.map(event->position());
    if (m_drag->anchor) {
        m_drag->crop = QRectF(*m_drag->anchor, point).normalized() & (playsOriginal() ? QRectF(0, 0, 1, 1) : m_crop);
    } else if (m_ownCrop) {
        QRectF moved = m_ownCrop->translated(point - toShares.map(QPointF(m_drag->pressed)));
        moved.moveTo(std::max(0.0, std::min(moved.x(), 1 - moved.width())),
                     std::max(0.0, std::min(moved.y(), 1 - moved.height())));
        m_drag->crop = moved;
    }
    update();
}

void ItemPlayer::mouseReleaseEvent(QMouseEvent* /*event*/) {
    const std::optional<Drag> drag = std::exchange(m_drag, std::nullopt);
    if (drag && drag->crop) Q_EMIT cropped(*drag->crop);
    if (drag && !drag->crop) m_isPaused = !m_isPaused;
    update();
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
