#pragma once

#include <QWidget>

#include "app/dataset/dataset_model.h"

namespace danlu {

/// The whole file of one item, as pictures, as a waveform or as both, with its cuts, the item's trim and samples, and a
/// playhead. It saves the cuts that the user makes. All its times are the file's.
class Timeline : public QWidget {
    Q_OBJECT

public:
    struct Span {
        double from = 0;
        double to = 0;

        [[nodiscard]] double length() const { return to - from; }
    };

    explicit Timeline(DatasetModel& dataset);

    void setItem(const DatasetItem& item);
    /// Without a trim, there are no handles for one.
    void setTrim(std::optional<Span> trim);
    void setPlayhead(double seconds);
    /// Above 1 it shows less. The playhead stays in view.
    void zoomBy(double factor);
    /// Both act at the playhead.
    void addCut();
    void removeNearestCut();

    [[nodiscard]] double playhead() const { return m_playhead; }
    [[nodiscard]] double fileSeconds() const { return m_fileSeconds; }
    [[nodiscard]] bool hasCuts() const { return m_parts.size() > 1; }
    [[nodiscard]] double xOf(double seconds) const;

Q_SIGNALS:
    /// The user has moved the playhead, or is dragging an edge there.
    void sought(double seconds);
    void playheadMoved();
    void trimmed(double from, double to);
    /// The user wants the item of this file that begins then.
    void picked(double startSeconds);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Grip {
        enum class Kind : std::uint8_t { Playhead, View, Trim, Cut };

        Kind kind = Kind::Playhead;
        PartEdge edge = PartEdge::Start;
        std::size_t part = 0;
        double pressedX = 0;
        bool hasMoved = false;
    };

    static constexpr int kMargin = 6;
    static constexpr int kTrimLane = 18;
    static constexpr int kPictureLane = 40;
    static constexpr int kSoundLane = 24;
    static constexpr int kRulerLane = 18;

    static Span spanOf(const DatasetItem& item);
    [[nodiscard]] const DatasetItem& item() const { return m_parts.at(m_current); }
    [[nodiscard]] QRect pictureLane() const;
    /// Under the pictures. It has no height unless a clip of the dataset has sound.
    [[nodiscard]] QRect soundLane() const;
    [[nodiscard]] double secondsAt(double x) const;
    [[nodiscard]] const DatasetItem* partAt(double seconds) const;
    [[nodiscard]] Grip gripAt(QPointF point) const;
    void measureRecording();
    void setView(double from, double length);
    void zoomAround(double seconds, double factor);
    void reveal(Span span);
    void seek(double seconds);
    void moveEdge(const DatasetItem& part, PartEdge edge, double seconds);

    // These are in timeline_painting.cpp.
    void paintFrames(QPainter& painter, const DatasetItem& part);
    void paintWaveform(QPainter& painter, const QRect& lane);
    void paintClipSound(QPainter& painter);
    void paintParts(QPainter& painter);
    void paintTrim(QPainter& painter) const;
    void paintRuler(QPainter& painter) const;

    DatasetModel& m_dataset;
    /// The items of the file, in their order.
    std::vector<DatasetItem> m_parts;
    std::size_t m_current = 0;
    double m_fileSeconds = 1;
    bool m_hasSoundLane = false;
    /// A part of a recording does not tell how long its file is. This is 0 until that has been measured.
    double m_recordingSeconds = 0;
    Span m_view{0, 1};
    double m_playhead = 0;
    std::optional<Span> m_trim;
    std::optional<Grip> m_grip;
    Background m_measuring;
};

/// "1:05.25".
QString formatPlayhead(double seconds);

}  // namespace danlu
