#pragma once

#include <vector>

#include "dataset/turn.h"
#include "job/json.h"

namespace danlu {

/// "chat", "sharegpt", "alpaca" or "documents", by an object's keys. Empty if it is no row of a text dataset.
std::string textFormatOf(const Json& row);

/// Throws InputError, whose message lacks only the row's `place`.
std::vector<Turn> turnsOf(const Json& row);

}  // namespace danlu
