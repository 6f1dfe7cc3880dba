#pragma once

#include <QCache>
#include <QColor>
#include <QImage>
#include <QSet>
#include <deque>
#include <memory>

#include "app/dataset/worker.h"
#include "dataset/item.h"

// All of these decode with the code that feeds training.

namespace danlu {

/// The colour that is laid over what a mask leaves out.
inline constexpr QColor kMaskVeil(214, 40, 120, 165);

/// Pictures and waveforms, decoded when a view asks for them, the latest wish first.
class Thumbnails : public QObject {
    Q_OBJECT

public:
    Thumbnails();

    /// What trains of a clip's first picture, or of a scene's middle one. Null until it has arrived, and for a file
    /// that cannot be read.
    QImage of(const DatasetItem& item);
    /// A small one, of any time in the item's file.
    QImage frameAt(const DatasetItem& item, double seconds);
    /// The same for a recording, as a mask to be tinted.
    QImage waveformOf(const DatasetItem& item);
    /// Of any stretch of a recording's or a clip's file.
    QImage waveformIn(const DatasetItem& item, TimeRange range, QSize size);
    void clear();

Q_SIGNALS:
    void arrived();

private:
    struct Entry {
        QImage image;
        std::optional<std::size_t> contentHash;  ///< As first seen, which tells when the file has been replaced.
    };

    struct Wish {
        QByteArray key;
        std::function<QImage(const Background::Task&)> make;
    };

    QImage find(const DatasetItem& item, Wish wish);
    void startNext();

    QCache<QByteArray, Entry> m_images;
    std::deque<Wish> m_wished;
    QSet<QByteArray> m_loading;
    Worker m_worker;
};

/// A run of frames at one size and rate.
struct Shot {
    fs::path path;
    Bucket bucket;
    double fps = 0;
    double startSeconds = 0;
    std::optional<Crop> region;
    /// What it leaves out is shown under a veil.
    std::optional<MaskTrack> mask;

    bool operator==(const Shot&) const = default;
};

/// Decodes one frame at a time, so that a clip of any length plays in little memory.
class FrameStream {
public:
    using Receive = std::function<void(const QImage& frame, const std::optional<Message>& problem)>;

    FrameStream();

    /// Withdraws the request before it.
    void fetch(const Shot& shot, int index, Receive receive);
    /// Also closes the file.
    void cancel();
    [[nodiscard]] bool isBusy() const { return m_isBusy; }

private:
    struct Source;

    std::shared_ptr<Source> m_source;  ///< Touched only by the worker.
    bool m_isBusy = false;
    Worker m_worker;
};

}  // namespace danlu
