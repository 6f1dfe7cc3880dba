#pragma once

#include <cstdint>

namespace danlu {

// Far above real use, so that a wrong file is refused at once. docs/datasets.md states them.
inline constexpr int kMostItems = 1'000'000;
inline constexpr std::int64_t kMostManifestBytes = std::int64_t{256} << 20;
inline constexpr std::int64_t kMostTextBytes = std::int64_t{1} << 30;
inline constexpr std::int64_t kMostCaptionBytes = std::int64_t{64} << 10;
inline constexpr std::int64_t kMostSubtitleBytes = std::int64_t{16} << 20;
inline constexpr std::int64_t kMostMediaBytes = std::int64_t{64} << 30;
inline constexpr std::int64_t kMostPictureBytes = std::int64_t{2} << 30;
inline constexpr std::int64_t kMostPixels = 250'000'000;
inline constexpr std::int64_t kMostDecodedBytes = std::int64_t{16} << 30;
inline constexpr std::int64_t kMostSoundBytes = std::int64_t{2} << 30;
inline constexpr int kLeastSampleRate = 1000;
inline constexpr int kMostSampleRate = 768'000;
inline constexpr int kMostChannels = 64;

}  // namespace danlu
