#pragma once

#include <algorithm>

#include "base/json.h"

namespace danlu::test {

/// What `danlu-cli plan --json` gives for a job of these settings alone, without a dataset.
///
/// "whole_step_bytes" is added if it fits: the peak of a whole step of the largest bucket, all rounds and the update,
/// at full size on tensors without data. That step fails if it passes the first card's memory.
Json planByName(const std::vector<std::string>& assignments);

inline bool hasCode(const Json& messages, const std::string& code) {
    return std::ranges::any_of(messages, [&](const Json& message) { return message.at("code") == code; });
}

inline bool givesReason(const Json& plan, const std::string& code) {
    return hasCode(plan.at("reasons"), code);
}

}  // namespace danlu::test
