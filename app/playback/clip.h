#pragma once

#include <QImage>
#include <QList>
#include <functional>
#include <optional>

#include "app/background.h"
#include "base/files.h"

namespace danlu {

/// A clip or image on disk, as its preview event or the dataset scan describes it. A recording or a text has only a
/// path.
struct ClipFile {
    fs::path path;
    QSize size;
    int frames = 1;
    double fps = 0;

    bool operator==(const ClipFile&) const = default;
};

/// Decoded for the screen.
struct Clip {
    QList<QImage> frames;
    double fps = 0;
    /// Not looked for where only one frame is wanted.
    bool hasSound = false;
    std::optional<Message> problem;  ///< Why there are no frames.
};

/// Decodes with the code that feeds training, scaled down to `longestSide` and cut after `mostFrames`.
void loadClip(Background& background, const ClipFile& file, int longestSide, int mostFrames,
              std::function<void(const Clip&)> receive);

/// A recording as a clip whose one frame is its spectrogram.
void loadSpectrogram(Background& background, const fs::path& file, QSize size,
                     std::function<void(const Clip&)> receive);

/// The beginning of a text preview, whatever bytes the model wrote. Empty if the file cannot be read.
std::optional<QString> readPreviewText(const fs::path& file);

}  // namespace danlu
