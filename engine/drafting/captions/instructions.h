#pragma once

#include <optional>

#include "base/message.h"

namespace danlu::drafting::captions {

/// What the model is to learn. A caption leaves that out, since what a caption names is learnt as changeable.
enum class Goal : std::uint8_t { Any, Style, Subject, Motion };

struct CaptionStyle {
    Goal goal = Goal::Any;
    /// Every caption holds it. It may be empty, except for a subject.
    std::string trigger;
    /// The user's own, in place of the goal's.
    std::string instruction;
    /// Empty to leave it to the user's instruction. The goals' instructions are then English.
    std::optional<Language> language;
};

/// A small model copies the words of a long instruction into its answer, so it gets a `brief` one.
std::string instructionFor(const CaptionStyle& style, bool moves, bool brief);

}  // namespace danlu::drafting::captions
