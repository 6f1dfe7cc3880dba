#include "ui/dataset/timeline/timeline.h"

#include <QMouseEvent>
#include <algorithm>
#include <cmath>

#include "app/preferences/language.h"
#include "dataset/item_name.h"
#include "dataset/parts/splits.h"
#include "dataset/sound/sound_picture.h"

namespace danlu {

Timeline::Timeline(DatasetModel& dataset) : m_dataset(dataset) {
    setObjectName("timeline");
    setAccessibleName(Tr::tr("Timeline"));
    setToolTip(
        Tr::tr("Drag a cut to move it, and double-click to add one. The wheel zooms.\n"
               "Keys: the arrows step, C cuts, Delete removes the nearest cut, and [ and ] move this item's "
               "start and end to the playhead."));
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    setTrim({});
    connect(&dataset.thumbnails(), &Thumbnails::arrived, this, qOverload<>(&QWidget::update));
}

Timeline::Span Timeline::spanOf(const DatasetItem& item) {
    const double start = rangeOf(item).startSeconds;
    return {start, start + item.seconds()};
}

void Timeline::setItem(const DatasetItem& item) {
    const bool isSameFile = !m_parts.empty() && this->item().path == item.path;
    const bool isSameItem = isSameFile && this->item().segment == item.segment;
    const std::size_t countBefore = m_parts.size();
    m_parts = {item};
    // It stays for the silent clips too, or the list would jump as the user goes through it.
    m_hasSoundLane = item.isClipWithSound();
    for (const DatasetItem& other : m_dataset.items()) {
        m_hasSoundLane = m_hasSoundLane || other.isClipWithSound();
        if (other.path.native() == item.path.native() && other.segment != item.segment && other.hasDuration())
            m_parts.push_back(other);
    }
    std::ranges::sort(m_parts, {}, [](const DatasetItem& part) { return rangeOf(part).startSeconds; });
    m_current = std::ranges::find(m_parts, item.segment, &DatasetItem::segment) - m_parts.begin();
    if (m_parts.size() != countBefore || !isSameFile) m_grip.reset();
    if (!isSameFile) measureRecording();
    setFixedHeight(soundLane().bottom() + 1 + kRulerLane);
    const double length =
        std::max({item.picture ? item.picture->fileSeconds : m_recordingSeconds, spanOf(m_parts.back()).to, 1e-3});
    const bool hasGrown = std::exchange(m_fileSeconds, length) < length - 1;
    const Span own = spanOf(item);
    if (!isSameFile || hasGrown || (countBefore == 1 && m_parts.size() > 2)) {
        constexpr double kUsualSeconds = 60;
        const double shown = std::max(kUsualSeconds, 3 * own.length());
        setView((own.from + own.to - shown) / 2, shown);
    }
    setView(m_view.from, m_view.length());
    if (!isSameItem && !m_grip && (!isSameFile || m_playhead < own.from || m_playhead > own.to)) {
        reveal(own);
        setPlayhead(own.from);
    }
    update();
}

void Timeline::measureRecording() {
    m_measuring.cancel();
    m_recordingSeconds = item().segment ? 0 : item().seconds();
    if (item().picture || !isPartOfSplit(item())) return;
    m_measuring.start([this, file = item().path](const Background::Task& task) {
        try {
            task.post([this, seconds = pictureOf({file}, false, [&] { return task.cancelled(); }).seconds] {
                m_recordingSeconds = seconds;
                m_fileSeconds = std::max(m_fileSeconds, seconds);
                update();
                Q_EMIT playheadMoved();
            });
        } catch (const std::exception&) {
            return;  // The scan gives the reason.
        }
    });
}

void Timeline::setTrim(std::optional<Span> trim) {
    if (m_grip && m_grip->kind == Grip::Kind::Trim) return;
    m_trim = trim;
    setFixedHeight(soundLane().bottom() + 1 + kRulerLane);
    update();
}

void Timeline::setPlayhead(double seconds) {
    if (m_grip && m_grip->kind != Grip::Kind::View) return;
    m_playhead = seconds;
    update();
    Q_EMIT playheadMoved();
}

void Timeline::seek(double seconds) {
    double time = std::clamp(seconds, 0.0, m_fileSeconds);
    // A cut falls before the frame that the player shows.
    if (const auto& picture = item().picture) {
        const double start = spanOf(item()).from;
        time = std::max(0.0, start + std::round((time - start) * picture->fps()) / picture->fps());
    }
    Q_EMIT sought(time);
    m_playhead = time;
    update();
    Q_EMIT playheadMoved();
}

QRect Timeline::pictureLane() const {
    return {kMargin, m_trim ? kTrimLane : 2, width() - 2 * kMargin, kPictureLane};
}

QRect Timeline::soundLane() const {
    return {kMargin, pictureLane().bottom() + 1, pictureLane().width(), m_hasSoundLane ? kSoundLane : 0};
}

double Timeline::xOf(double seconds) const {
    return kMargin + (seconds - m_view.from) / m_view.length() * pictureLane().width();
}

double Timeline::secondsAt(double x) const {
    return m_view.from + (x - kMargin) / std::max(pictureLane().width(), 1) * m_view.length();
}

const DatasetItem* Timeline::partAt(double seconds) const {
    const auto found = std::ranges::find_if(
        m_parts, [&](const DatasetItem& part) { return seconds >= spanOf(part).from && seconds < spanOf(part).to; });
    return found == m_parts.end() ? nullptr : &*found;
}

void Timeline::setView(double from, double length) {
    const double shown = std::min(std::max(length, 1.0), m_fileSeconds);
    m_view.from = std::clamp(from, 0.0, m_fileSeconds - shown);
    m_view.to = m_view.from + shown;
    update();
}

void Timeline::zoomAround(double seconds, double factor) {
    const double shown = std::max(m_view.length() / factor, 1.0);
    setView(seconds - (seconds - m_view.from) * shown / m_view.length(), shown);
}

void Timeline::zoomBy(double factor) {
    reveal({m_playhead, m_playhead});
    zoomAround(m_playhead, factor);
}

void Timeline::reveal(Span span) {
    if (span.from >= m_view.from && span.to <= m_view.to) return;
    setView(span.from - std::max(m_view.length() - span.length(), 0.0) / 2, m_view.length());
}

void Timeline::addCut() {
    if (const DatasetItem* part = partAt(m_playhead)) m_dataset.addCut(*part, m_playhead);
}

void Timeline::removeNearestCut() {
    if (!hasCuts()) return;
    const auto distance = [&](const DatasetItem& part) { return std::abs(spanOf(part).to - m_playhead); };
    m_dataset.removeCutAfter(*std::ranges::min_element(m_parts.begin(), m_parts.end() - 1, {}, distance));
}

void Timeline::moveEdge(const DatasetItem& part, PartEdge edge, double seconds) {
    if (isPartOfSplit(part)) m_dataset.moveCut(part, edge, seconds);
}

Timeline::Grip Timeline::gripAt(QPointF point) const {
    using enum Grip::Kind;
    const double x = point.x();
    if (point.y() > soundLane().bottom()) return {.kind = View};
    if (m_trim && point.y() < kTrimLane) {
        if (std::abs(x - xOf(m_trim->to) - kMargin / 2.0) <= kMargin) return {Trim, PartEdge::End};
        return {.kind = std::abs(x - xOf(m_trim->from) + kMargin / 2.0) <= kMargin ? Trim : Playhead};
    }
    Grip nearest;
    double least = kMargin;
    for (std::size_t index = 0; index < m_parts.size(); ++index) {
        if (!isPartOfSplit(m_parts[index])) continue;
        const Span span = spanOf(m_parts[index]);
        for (const auto& [edge, seconds] : {std::pair(PartEdge::Start, span.from), {PartEdge::End, span.to}}) {
            if (std::abs(x - xOf(seconds)) >= least) continue;
            least = std::abs(x - xOf(seconds));
            nearest = {Cut, edge, index};
        }
    }
    return nearest;
}

void Timeline::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || m_parts.empty()) return;
    const double seconds = secondsAt(event->position().x());
    m_grip = gripAt(event->position());
    m_grip->pressedX = event->position().x();
    const Grip grip = *m_grip;
    if (grip.kind == Grip::Kind::Cut) {
        const Span span = spanOf(m_parts.at(grip.part));
        seek(grip.edge == PartEdge::Start ? span.from : span.to);
    }
    if (grip.kind != Grip::Kind::Playhead) return;
    if (const DatasetItem* part = partAt(seconds); part != nullptr && part != &item())
        Q_EMIT picked(spanOf(*part).from);
    seek(seconds);
}

void Timeline::mouseMoveEvent(QMouseEvent* event) {
    using enum Grip::Kind;
    const double x = event->position().x();
    if (!m_grip) {
        const Grip::Kind kind = gripAt(event->position()).kind;
        return setCursor(kind == Playhead ? Qt::ArrowCursor : kind == View ? Qt::OpenHandCursor : Qt::SizeHorCursor);
    }
    // A hand trembles in a click.
    if (!m_grip->hasMoved && std::abs(x - m_grip->pressedX) < 3) return;
    m_grip->hasMoved = true;
    if (m_grip->kind == View)
        return setView(m_view.from + secondsAt(std::exchange(m_grip->pressedX, x)) - secondsAt(x), m_view.length());
    double seconds = std::clamp(secondsAt(x), m_view.from, m_view.to);
    if (m_grip->kind == Trim) {
        seconds = std::clamp(seconds, spanOf(item()).from, spanOf(item()).to);
        (m_grip->edge == PartEdge::Start ? m_trim->from : m_trim->to) = seconds;
    }
    seek(seconds);
}

void Timeline::mouseReleaseEvent(QMouseEvent* /*event*/) {
    const std::optional<Grip> grip = std::exchange(m_grip, std::nullopt);
    if (!grip || !grip->hasMoved) return;
    if (grip->kind == Grip::Kind::Cut) moveEdge(m_parts.at(grip->part), grip->edge, m_playhead);
    if (grip->kind == Grip::Kind::Trim)
        Q_EMIT trimmed(std::min(m_trim->from, m_trim->to), std::max(m_trim->from, m_trim->to));
}

void Timeline::mouseDoubleClickEvent(QMouseEvent* event) {
    if (m_parts.empty() || gripAt(event->position()).kind != Grip::Kind::Playhead) return;
    seek(secondsAt(event->position().x()));
    addCut();
}

void Timeline::wheelEvent(QWheelEvent* event) {
    constexpr double kNotch = 120;
    const QPoint turn = event->angleDelta();
    if (std::abs(turn.x()) > std::abs(turn.y()) || event->modifiers().testFlag(Qt::ShiftModifier))
        return setView(m_view.from - (turn.x() + turn.y()) / kNotch * m_view.length() / 8, m_view.length());
    zoomAround(secondsAt(event->position().x()), std::pow(1.4, turn.y() / kNotch));
}

void Timeline::keyPressEvent(QKeyEvent* event) {
    constexpr double kStepInSound = 0.05;
    if (m_parts.empty()) return QWidget::keyPressEvent(event);
    const int key = event->key();
    if (key == Qt::Key_Left || key == Qt::Key_Right) {
        double step = item().picture ? 1 / item().picture->fps() : kStepInSound;
        if (event->modifiers().testFlag(Qt::ShiftModifier)) step = 1;
        seek(m_playhead + (key == Qt::Key_Left ? -step : step));
        reveal({m_playhead, m_playhead});
    } else if (key == Qt::Key_Up || key == Qt::Key_Down) {
        const std::size_t other = key == Qt::Key_Up ? m_current - 1 : m_current + 1;
        if (other < m_parts.size()) Q_EMIT picked(spanOf(m_parts[other]).from);
    } else if (key == Qt::Key_BracketLeft || key == Qt::Key_BracketRight) {
        moveEdge(item(), key == Qt::Key_BracketLeft ? PartEdge::Start : PartEdge::End, m_playhead);
    } else if (key == Qt::Key_C) {
        addCut();
    } else if (key == Qt::Key_Delete || key == Qt::Key_Backspace) {
        removeNearestCut();
    } else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        zoomBy(key == Qt::Key_Minus ? 0.5 : 2);
    } else if (event->matches(QKeySequence::Undo)) {
        m_dataset.undo();
    } else {
        QWidget::keyPressEvent(event);
    }
}

QString formatPlayhead(double seconds) {
    const std::int64_t hundredths = std::llround(seconds * 100);
    const std::int64_t whole = hundredths / 100;
    return QString::fromStdString(asClock(static_cast<double>(whole))) +
           QString(".%1").arg(hundredths % 100, 2, 10, QChar('0'));
}

}  // namespace danlu
