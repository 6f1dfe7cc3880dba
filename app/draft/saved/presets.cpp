#include "app/draft/saved/presets.h"

#include <QDir>
#include <algorithm>
#include <array>

#include "app/format.h"
#include "base/error.h"

namespace danlu {
namespace {

bool belongsToOneJob(const std::string& key) {
    constexpr auto kKeys = std::to_array<std::string_view>(
        {"output", "data.path", "data.sources", "data.encoding", "data.caption", "data.speaker", "train.trigger_word",
         "train.initial_lora", "train.finish_by", "preview.prompts", "preview.image", "preview.speaker",
         "preview.reference", "preview.reference_text", "export.reference"});
    return std::ranges::count(kKeys, key) > 0;
}

}  // namespace

fs::path Presets::fileOf(const QString& name) const {
    if (name.isEmpty() || name.contains('/') || name.startsWith('.')) throw InputError("preset_name_invalid");
    return m_folder / toPath(name + ".toml");
}

QStringList Presets::names() const {
    QStringList found;
    for (const QFileInfo& file : QDir(toQString(m_folder)).entryInfoList({"*.toml"}, QDir::Files))
        found << file.completeBaseName();
    return found;
}

void Presets::save(const QString& name, const JobForm& form) const {
    JobFile preset = form.job();
    for (const auto& entry : form.job().values().items()) {
        if (belongsToOneJob(entry.key()) || form.inherits(entry.key())) preset.erase(entry.key());
    }
    preset.set("version", kJobFileVersion);
    makeFolder(m_folder);
    writeFileAtomically(fileOf(name), preset.toToml());
}

void Presets::apply(const QString& name, JobForm& form) const {
    Json values = JobFile::readAsWritten(fileOf(name)).values();
    for (const auto& [key, value] : form.job().values().items()) {
        if (belongsToOneJob(key) && key != "output") values[key] = value;
    }
    form.loadImported(std::move(values));
    form.noteSource({"draft.from_preset", {{"name", name.toStdString()}}});
}

void Presets::remove(const QString& name) const {
    if (std::error_code error; !fs::remove(fileOf(name), error) && error)
        throw InputError("folder_unwritable", {{"path", m_folder.string()}, {"reason", systemReason(error.value())}});
}

}  // namespace danlu
