#pragma once

#include <string>
#include <string_view>

#include "dataset/item.h"

// Spoken words within a caption, in the form of MiniMax-H3's makers: Someone (S1) says: <d>[English] Hello.</d>

namespace danlu {

/// Whoever wrote it.
bool hasDialogue(std::string_view caption);

/// Adds that sentence to the description, which in the makers' long form ends before "overall_soundscape:". `language`
/// is a name in English. If the caption's lines are alternatives, each gets it.
std::string withDialogue(std::string_view caption, std::string_view language, std::string_view said,
                         bool linesAreAlternatives);
/// Takes out what withDialogue added. Dialogue in a person's own sentence stays.
std::string withoutAddedDialogue(std::string caption);

/// Whether a model should listen to this examined item: it is a clip with sound whose caption lacks dialogue, or with
/// `replaces` has only what was added.
bool wantsDialogue(const DatasetItem& item, bool replaces = false);

}  // namespace danlu
