#pragma once

#include <chrono>

namespace danlu {

/// How long the engine is left alone after a change, so that typing a number asks one question, not one for each digit.
inline constexpr std::chrono::milliseconds kTypingPause{350};

}  // namespace danlu
