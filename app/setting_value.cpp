#include "app/setting_value.h"

#include "app/draft/setting_text.h"
#include "app/format.h"
#include "app/preferences/language.h"

namespace danlu {

std::optional<double> SettingValue::number() const {
    return m_value.is_number() ? std::optional(m_value.get<double>()) : std::nullopt;
}

fs::path SettingValue::path() const {
    return m_value.is_string() ? m_value.get<std::string>() : "";
}

QString SettingValue::label() const {
    return say(m_setting->label());
}

QString SettingValue::text() const {
    return textOf(*m_setting, m_value);
}

QString SettingValue::described() const {
    using enum SettingKind;
    const SettingKind kind = m_setting->kind;
    const bool isChoice = kind == Choice || kind == ModelChoice || kind == ChoiceList || kind == ChoiceOrCounts;
    return isChoice ? formatChoice(m_setting->key, m_value) : text().replace('\n', " · ");
}

}  // namespace danlu
