#pragma once

#include <optional>

#include "models/families/wan/dit/dit.h"
#include "models/shared/clip_vision.h"
#include "models/shared/umt5.h"
#include "models/shared/vae/wan_vae.h"

namespace danlu::wan {

/// Wan 2.2's A14B models have one transformer for high noise and one for low. A job may train either alone.
enum class Experts : std::uint8_t { None, Both, HighNoise, LowNoise };

/// How the name of a variant with one expert ends.
inline constexpr const char* kHighNoiseSuffix = "-high-noise";
inline constexpr const char* kLowNoiseSuffix = "-low-noise";

/// What a transformer's shapes do not tell about the model that it belongs to.
struct Kind {
    /// Takes what `name` gives.
    static Kind named(const std::string& variant);

    Experts experts = Experts::None;
    /// TI2V: a start image is the first latent frame, kept free of noise.
    bool holdsFirstFrame = false;

    /// As `model.variant`: "2.1-I2V-14B", "2.2-T2V-A14B-low-noise".
    [[nodiscard]] std::string name(const DitConfig& transformer) const;
};

/// Everything about a model but its weights.
struct PipelineConfig {
    /// `configs` are by component; `index` is a diffusers folder's model_index.json, or {}. Throws InputError.
    static PipelineConfig parse(const std::string& variant, const std::map<std::string, Json>& configs,
                                const Json& index);

    Kind kind;
    DitConfig transformer;
    VaeConfig vae;
    Umt5Config textEncoder;
    std::optional<ClipVisionConfig> imageEncoder;
    /// The lowest sigma that the high-noise expert serves.
    double boundary = 0;
    /// By its name.
    bool is720p = false;
};

/// "1.3B", "5B", "14B", "miniature" or "custom".
std::string sizeName(const DitConfig& transformer);

/// Wan reads what CLIP's last layer but one returns.
Network imageEncoder(const ClipVisionConfig& config);

}  // namespace danlu::wan
