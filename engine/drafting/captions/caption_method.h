#pragma once

#include "drafting/captions/instructions.h"
#include "drafting/captions/server_captioner.h"

namespace danlu::drafting::captions {

/// A way of drafting captions, with what the user must be told before it starts.
struct Captioning {
    std::unique_ptr<DraftingMethod> method;
    std::vector<Message> notes;
};

/// The longest instruction, in bytes. The memory that a model asks for allows for it.
inline constexpr std::size_t kLongestInstruction = 4000;

// `usual` is the language where neither the style nor an instruction sets one. Both throw InputError.
Captioning captioningWithModel(const fs::path& folder, const std::string& name, CaptionStyle style, Language usual);
Captioning captioningWithServer(const CaptionServer& server, CaptionStyle style, Language usual);

}  // namespace danlu::drafting::captions
