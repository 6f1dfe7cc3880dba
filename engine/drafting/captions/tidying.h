#pragma once

#include "drafting/captions/captioner.h"

namespace danlu::drafting::captions {

/// One line, without reasoning, Markdown, openings such as "The image shows", repeats or a cut-off end. Empty if
/// nothing is left, or if the model declined.
std::string tidied(const Description& description);

/// The caption with the trigger word, spelt exactly. It goes in front if the caption lacks it.
std::string withTrigger(const std::string& caption, const std::string& trigger);

bool holdsChinese(const std::string& text);

}  // namespace danlu::drafting::captions
