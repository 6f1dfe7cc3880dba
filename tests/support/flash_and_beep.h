#pragma once

#include <QString>
#include <span>

#include "base/files.h"

// Clips in which a flash and a beep coincide. The ffmpeg program makes and measures them, independently of Danlu.

namespace danlu::test {

struct FlashAndBeep {
    /// From the first picture. Both last 0.2 seconds, and the beep has 1,000 Hz at half of full scale.
    double moment = 2;
    double seconds = 4;
    QString fps = "24";
    int rate = 48'000;
    /// How long after the first picture the sound track starts. If it is negative, the sound starts first.
    double soundDelay = 0;
    double soundSeconds = seconds;
    /// One factor for each channel.
    std::vector<double> levels{1, 1};
    /// Further options for ffmpeg's output.
    QString options;

    /// Throws if ffmpeg fails.
    fs::path write(const fs::path& file) const;  // NOLINT(modernize-use-nodiscard)
};

/// Runs ffmpeg on a file with these options for its output, and returns that output.
QByteArray decodeWithFfmpeg(const fs::path& file, const QString& options);
/// A file's sound from the file's start, with left and right in turn.
std::vector<float> stereoByFfmpeg(const fs::path& file, int rate);
/// When the flash starts in a file, by the same clock; negative if there is none.
double flashByFfmpeg(const fs::path& file, int fps);

/// When the beep starts in left and right in turn; negative if there is none.
double beepIn(std::span<const float> stereo, int rate);
/// The peak of the left side, 0, or of the right, 1.
double peakOfSide(std::span<const float> stereo, int side);

}  // namespace danlu::test
