#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/message.h"
#include "job/medium.h"

namespace danlu {

/// Any component's key may follow it. The model's family decides which ones there are.
inline constexpr std::string_view kComponentPrefix = "model.components.";

enum class SettingKind : std::uint8_t {
    Integer,
    Number,
    Text,
    Path,
    Choice,
    /// One of the names that the model offers. It is checked when the model is opened.
    ModelChoice,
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
    /// The media whose jobs have this key; empty for all. For a component, they only say where the wizard offers it.
    std::vector<Medium> media;
    /// False for a component that allSettings lacks, which has no label and no help of its own.
    bool isListed = true;

    [[nodiscard]] bool appliesTo(Medium medium) const;
    [[nodiscard]] bool namesComponent() const { return key.starts_with(kComponentPrefix); }
    [[nodiscard]] Message label() const;
    [[nodiscard]] Message help() const;
    /// Throws InputError unless the value suits this setting.
    void check(const Json& value) const;
};

/// In the order of the job file. Of the components, it lists the usual ones.
const std::vector<Setting>& allSettings();
/// The same, with any other components among the dotted keys of this object.
std::vector<std::reference_wrapper<const Setting>> settingsWith(const Json& values);
/// Throws InputError, with the nearest known key, if there is no such setting.
const Setting& findSetting(std::string_view key);
/// Says that there is no such key, and suggests the nearest of `known`, which must not be empty.
Message unknownSetting(std::string_view key, std::span<const std::string> known);

}  // namespace danlu
