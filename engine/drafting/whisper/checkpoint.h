#pragma once

#include "drafting/whisper/vocabulary.h"
#include "weights/tensor_source.h"

namespace danlu::whisper {

/// The encoder always hears 30 seconds, and has one position for each 20 ms of them.
inline constexpr std::int64_t kWindowSeconds = 30;
inline constexpr std::int64_t kPositionsPerSecond = 50;
inline constexpr std::int64_t kWindowPositions = kWindowSeconds * kPositionsPerSecond;

struct StackConfig {
    std::int64_t layers = 0;
    std::int64_t heads = 0;
    std::int64_t hidden = 0;
};

struct Config {
    std::int64_t melBins = 0;
    std::int64_t width = 0;
    std::int64_t vocabulary = 0;
    std::int64_t mostTokens = 0;
    StackConfig encoder;
    StackConfig decoder;

    bool isMultilingual = true;
    /// The tokens that are never written, and those that never come first.
    Tokens suppressed;
    Tokens suppressedFirst;
    /// For each layer of the decoder, the heads whose attention follows the words through the sound.
    std::vector<std::vector<std::int64_t>> alignmentHeads;
};

/// A Whisper folder in the layout of transformers. Its weights stay in their files.
struct Checkpoint {
    /// Throws InputError unless every tensor is there in its right shape.
    explicit Checkpoint(const fs::path& folder);

    [[nodiscard]] std::int64_t parameters() const;

    Config config;
    std::shared_ptr<const TensorSource> weights;
    Vocabulary vocabulary;
};

}  // namespace danlu::whisper
