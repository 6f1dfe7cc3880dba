#pragma once

#include "models/families/hunyuan/dit.h"

namespace danlu::hunyuan {

inline constexpr std::int64_t kWidestMiniature = 256;

inline bool isMiniature(const DitConfig& config) {
    return config.width() <= kWidestMiniature;
}

/// Model::defaults.
Json jobDefaults(const DitConfig& config, bool isFast, bool fullFinetune);

}  // namespace danlu::hunyuan
