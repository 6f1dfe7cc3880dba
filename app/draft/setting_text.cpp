#include "app/draft/setting_text.h"

#include <QFileInfo>
#include <QStringList>
#include <algorithm>

#include "app/format.h"
#include "base/installation.h"

namespace danlu {
namespace {

bool takesLines(SettingKind kind) {
    return kind == SettingKind::TextList || kind == SettingKind::ChoiceList || kind == SettingKind::Sources;
}

/// A line gives only the path, so a source that was there before keeps its other keys.
Json sourceAt(const std::string& path, const Json& before) {
    const auto known = std::ranges::find_if(before, [&](const Json& source) { return source.at("path") == path; });
    return known == before.end() ? Json{{"path", path}} : *known;
}

Json parseEntry(SettingKind kind, const QString& text, const Json& before) {
    if (kind == SettingKind::Path) return anchored(text.toStdString());
    if (kind == SettingKind::Integer || kind == SettingKind::Number) {
        // A Chinese input method types full-width digits and full stops.
        const QString plain = text.normalized(QString::NormalizationForm_KC).replace(u'。', '.');
        bool isNumber = false;
        if (const qint64 integer = plain.toLongLong(&isNumber); isNumber) return integer;
        if (const double number = plain.toDouble(&isNumber); isNumber) return number;
    }
    if (!takesLines(kind)) return text.toStdString();
    Json list = Json::array();
    for (const QString& line : text.split('\n')) {
        const std::string entry = line.trimmed().toStdString();
        if (!entry.empty())
            list.push_back(kind == SettingKind::Sources ? sourceAt(anchored(entry), before) : Json(entry));
    }
    return list;
}

}  // namespace

std::string anchored(const std::string& path) {
    return path == kStarter || path.starts_with('~') ? path : fs::absolute(path).string();
}

void setFromText(JobFile& job, const Setting& setting, const QString& text, const Json& before) {
    if (setting.kind == SettingKind::ChoiceOrCounts) {
        job.assign(setting.key + "=" + text.toStdString());
    } else if ((setting.key == "train.helper_lora" && text == kNoHelperLora) ||
               (setting.key == "preview.turbo" && !QFileInfo::exists(text))) {
        // These are names, which must not become paths.
        job.set(setting.key, text.toStdString());
    } else {
        job.set(setting.key, parseEntry(setting.kind, text, before));
    }
}

QString textOf(const Setting& setting, const Json& value) {
    if (value.is_object()) {
        JobFile single;
        single.set(setting.key, value);
        return QString::fromStdString(single.toToml()).section(" = ", 1).trimmed();
    }
    if (!value.is_array()) return formatValue(value);
    QStringList lines;
    for (const Json& entry : value) lines << formatValue(entry.is_object() ? entry.at("path") : entry);
    return lines.join('\n');
}

}  // namespace danlu
