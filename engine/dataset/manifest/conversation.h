#pragma once

#include <set>
#include <vector>

#include "base/json.h"
#include "dataset/turn.h"

namespace danlu {

/// One row of a text dataset, as it trains.
struct TextRow {
    std::vector<Turn> turns;
    /// The keys, of the row or of its messages, whose values are in no turn.
    std::set<std::string> unread;
    /// The codes of notes on how it was read. Each takes the `path` and a `count` of rows.
    std::set<std::string> remarks;
};

/// "chat", "sharegpt", "alpaca" or "documents", by an object's keys. Empty if it is no row of a text dataset.
std::string textFormatOf(const Json& row);

/// Throws InputError for a row that cannot train as its format means. The message lacks only the row's `place`.
TextRow readTextRow(const Json& row);

/// The first of these keys that has a value, in any case. Tables saved as JSON have nulls for what a row lacks.
const Json* memberOf(const Json& object, std::initializer_list<std::string_view> keys);

/// Throws InputError unless the message names a system, a user or an assistant, and calls no tool.
Turn::Role roleOf(const Json& message);

/// Whether a file, a folder or a row of this name is the part of a dataset that its makers kept for testing.
bool namesTestSplit(std::string_view name);

}  // namespace danlu
