#pragma once

#include <QString>
#include <cstdint>

#include "base/files.h"

namespace danlu {

QString toQString(const fs::path& path);
fs::path toPath(const QString& text);

/// With the home folder as "~".
QString formatPath(const fs::path& path);
/// What a user calls a value of `model.path` or `data.path`: a download's repository, "Result of fox", the built-in
/// one's translated name, or else the last part of the path.
QString formatSource(const fs::path& path);
QString formatSize(std::int64_t bytes);
/// "0.25 s", "3 min 20 s", "2 h 5 min".
QString formatDuration(double seconds);
/// The time of day so many seconds from now: "07:40", "tomorrow 07:40", or with the date.
QString formatTimeIn(double seconds);
/// A learning rate as creators write it: "2e-4".
QString formatRate(double rate);
/// "832 × 480 · 81 frames".
QString formatClipSize(const QString& width, const QString& height, const QString& frames);
/// "Step 200", or "Before training".
QString formatStep(int step);
/// "20, 40, 60".
QString formatSteps(const std::vector<int>& steps);
/// A setting's value as a user would type it.
QString formatValue(const Json& value);
/// The name of one of a setting's choices.
QString formatChoice(const std::string& key, const Json& choice);

}  // namespace danlu
