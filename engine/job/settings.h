#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/message.h"
#include "job/medium.h"

namespace danlu {

enum class SettingKind : std::uint8_t {
    Integer,
    Number,
    Text,
    Path,
    Choice,
    ChoiceList,
    TextList,
    /// One of the choices, or a table of counts by choice.
    ChoiceOrCounts,
    /// A list of tables that take the keys of [data].
    Sources,
    /// A table of probabilities by choice, which add up to 1.
    Shares,
    /// By resolution (the choices) and then by frames: [keep probability, batch]. A probability of 0 needs no batch.
    BucketConfig,
};

/// One key of the job file. Validation, the wizard and the manual all come from this declaration.
struct Setting {
    std::string key;  ///< "train.steps"
    SettingKind kind = SettingKind::Text;
    /// Null where the key is required, or is left to the model's family or the planner.
    Json fallback;
    double minimum = std::numeric_limits<double>::lowest();
    double maximum = std::numeric_limits<double>::max();
    std::vector<std::string> choices;
    /// The media whose jobs have this key; empty for all.
    std::vector<Medium> media;

    [[nodiscard]] bool appliesTo(Medium medium) const;
    [[nodiscard]] Message label() const { return {"setting." + key + ".label"}; }
    [[nodiscard]] Message help() const { return {"setting." + key + ".help"}; }
    /// Throws InputError unless the value suits this setting.
    void check(const Json& value) const;
};

/// In the order of the job file.
const std::vector<Setting>& allSettings();
/// Throws InputError, with the nearest known key, if there is no such setting.
const Setting& findSetting(std::string_view key);

}  // namespace danlu
