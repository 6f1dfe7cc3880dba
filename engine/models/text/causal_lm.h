#pragma once

#include "models/api/model_files.h"
#include "models/api/text_model.h"

namespace danlu {

/// Settings that suit most causal language models, as Model::defaults.
Json causalLmDefaults(bool fullFinetune);

/// All that a family says of one of its causal language models.
struct CausalLm {
    /// The weights as kTransformer and the tokenizer as kTokenizer, in a folder of transformers. Without parts for an
    /// outline.
    ModelFiles files;
    /// Reads "ids" [B, L], where padding may only follow the text. Given "targets" [B, L], it returns what scoreTokens
    /// does. Given "cache" and "offset" instead, it returns the "logits" of the last position; the offset is the number
    /// of positions that the cache holds, in a scalar on the host.
    Network network;
    /// The number of ids that the network takes.
    std::int64_t vocabulary = 0;
    /// Of one forward pass over a sample of that many tokens.
    std::function<Workload(std::int64_t tokens)> workload;
    /// What the network keeps between the passes that generate a text of up to that length, the prompt included.
    std::function<Tensor(std::int64_t length, const Placement& placement)> makeCache;
    /// As TextModel::repeatedTensors.
    std::vector<std::string> repeatedTensors;
    std::function<Json(bool fullFinetune)> defaults = causalLmDefaults;
};

/// Adds what all such models have in common: tokenising, chat templates, the masking of prompts, sampling and the
/// tokens that end a text. Throws InputError.
std::unique_ptr<TextModel> makeTextModel(CausalLm model);

}  // namespace danlu
