#pragma once

#include <QString>
#include <optional>

#include "base/files.h"
#include "job/settings.h"

namespace danlu {

/// What one of a job's settings is set to, if anything. Widgets see settings only through this.
class SettingValue {
public:
    /// Throws InputError if there is no such setting.
    explicit SettingValue(const std::string& key, Json value = {})
        : m_setting(&findSetting(key)), m_value(std::move(value)) {}
    /// Takes it from an object with dotted keys.
    static SettingValue among(const Json& values, const std::string& key) {
        return SettingValue(key, values.value(key, Json()));
    }

    /// Whether there is no value, or a list without entries.
    [[nodiscard]] bool isEmpty() const { return m_value.empty(); }
    [[nodiscard]] std::optional<double> number() const;
    /// Empty unless the value is a path.
    [[nodiscard]] fs::path path() const;

    [[nodiscard]] QString label() const;
    /// As the user would type it, with one entry of a list on each line. Empty if there is no value.
    [[nodiscard]] QString text() const;
    /// On one line, and with choices in the user's language. Empty if there is no value.
    [[nodiscard]] QString described() const;

    bool operator==(const SettingValue&) const = default;
    bool operator==(const char* word) const { return m_value == word; }

private:
    const Setting* m_setting;
    Json m_value;
};

}  // namespace danlu
