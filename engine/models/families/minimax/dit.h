#pragma once

#include "base/json.h"
#include "models/api/model.h"
#include "weights/renaming.h"

// MiniMax-H3's transformer, under its makers' names and with queries, keys and values stacked, as ComfyUI has them.

namespace danlu::minimax {

/// The side of a token, in latents.
inline constexpr std::int64_t kPatchSide = 2;
/// In a config, the rows of the table that replaces the time's embedding in a pruned file.
inline constexpr const char* kTimeTableRows = "time_table_rows";

struct DitConfig {
    /// Takes the keys of diffusers' config.json. Throws InputError.
    static DitConfig parse(const Json& config);

    std::int64_t width = 0;
    std::int64_t heads = 0;
    std::int64_t headWidth = 0;
    std::int64_t hiddenWidth = 0;
    std::int64_t blocks = 0;
    std::int64_t refinerBlocks = 0;
    std::int64_t pictureChannels = 0;
    std::int64_t soundChannels = 0;
    std::int64_t textWidth = 0;
    std::int64_t timeWaves = 0;
    std::int64_t timeHiddenWidth = 0;
    std::int64_t timeWidth = 0;
    /// 0 unless it is pruned.
    std::int64_t timeTableRows = 0;
    /// For each of the three axes.
    std::int64_t rotaryPairs = 0;
    double rotaryBase = 0;
    double epsilon = 0;
    double headEpsilon = 0;
    double finalEpsilon = 0;

    [[nodiscard]] std::int64_t patchWidth() const { return pictureChannels * kPatchSide * kPatchSide; }
    [[nodiscard]] std::int64_t attentionWidth() const { return heads * headWidth; }
    [[nodiscard]] bool isMiniature() const { return width < 1024; }
};

/// The config that a file's shapes show, with what only `stored`, its config.json, can tell.
Json configOfShapes(const StoredShapes& shapes, const Json& stored);
const Renaming& diffusersNames();

/// It reads what sequence.h makes. Its "prediction" is [B, values]: this rank's share of the picture's tokens, and then
/// of the sound's.
Network dit(const DitConfig& config);

/// For picture latents of this shape.
Workload workloadOf(const DitConfig& config, const Shape& latents_CTHW);

}  // namespace danlu::minimax
