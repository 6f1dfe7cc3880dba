#pragma once

#include "models/api/model_files.h"
#include "models/diffusion/roles.h"

namespace danlu {

/// How a model gives its captions to T5.
struct T5Captions {
    std::string (*clean)(std::string_view caption) = nullptr;
    /// The tokens that are kept.
    std::int64_t limit = 0;
    /// A varied text. Its ids tell tokenizers apart, whichever files they were read from.
    std::string probe;
    /// Further values for the identity, such as what tells this cleaning from another family's. May be empty.
    std::vector<Json> marks;
};

/// The files' "text_encoder", which is T5 or umT5 with this config, and their "tokenizer". Its results are "text",
/// [L, width], unpadded. Throws InputError.
std::unique_ptr<const TextEncoder> makeT5TextEncoder(const Json& config, const ModelFiles& files, T5Captions captions);

}  // namespace danlu
