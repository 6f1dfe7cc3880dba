#pragma once

#include "models/shared/llama.h"

// A vision tower's features take the place of some tokens in a Llama decoder's prompt.

namespace danlu {

/// The decoder then takes kRopeTable from outside. If it is given "slots", it puts "features" there, and adds "deep.K"
/// there after its layer K, for so many layers.
Network withFeatureSlots(Network decoder, int deepFeatures);

/// The features within a prompt.
struct FeatureGrid {
    /// The token that stands for each.
    std::int64_t placeholder = 0;
    std::int64_t views = 0;
    /// Of each view.
    std::int64_t rows = 0;
    std::int64_t columns = 0;
};

/// On the host.
struct PromptLayout {
    /// The places of the features among the ids.
    Tensor slots;
    Tensor ropeTable;
};

/// For `length` tokens, of which the ids are the first. For M-RoPE, `axes` says whether each pair of a head's channels
/// follows the time (0), the row (1) or the column (2). Without them, features are numbered like words.
PromptLayout layOutPrompt(const Shape& ids, const FeatureGrid& grid, std::int64_t length, const LlamaConfig& decoder,
                          const Shape& axes);

}  // namespace danlu
