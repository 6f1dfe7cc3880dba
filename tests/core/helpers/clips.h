#pragma once

#include <QByteArray>
#include <QString>
#include <array>
#include <vector>

#include "dataset/dataset.h"

namespace danlu::test {

using Rgb = std::array<int, 3>;

/// Runs the ffmpeg program, which makes the tests' files independently of the code under test, and returns what it
/// prints. `arguments` are split at spaces; in them, "{}" stands for `file`. Throws if it fails.
QByteArray runFfmpeg(const QString& arguments, const fs::path& file, const QByteArray& input = {});

/// A 32x32 clip whose frames show their own numbers. `options` may choose the codec or change the time stamps.
void makeNumberedClip(const fs::path& file, int frames, double fps, const QString& options = {});
/// The numbers shown by frames of such a clip.
std::vector<int> numbersOf(const Frames& frames);

/// RGB bytes: red and green above blue and white.
QByteArray quadrants(int width, int height);
/// The colours of the first frame's quadrants as letters, in reading order: "RGBW" for the picture above.
std::string quadrantsOf(const Frames& frames);

Rgb pixelOf(const Frames& frames, int x, int y, int frame = 0);
/// The largest difference in any channel.
int difference(const Rgb& a, const Rgb& b);

/// The problems' codes, separated by spaces.
std::string codesOf(const std::vector<Message>& problems);
/// Scans the file's folder, and returns the file's item.
DatasetItem scanned(const fs::path& file);

}  // namespace danlu::test
