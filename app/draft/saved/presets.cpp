#include "app/draft/saved/presets.h"

#include <QDir>
#include <algorithm>
#include <array>

#include "app/format.h"
#include "base/error.h"
#include "job/safekeeping.h"

namespace danlu {
namespace {

constexpr int kSweepVersion = 1;

/// A job file holds one value for each key, so the others lie beside it.
fs::path sweepFileOf(fs::path preset) {
    return preset.replace_extension(".sweep.json");
}

/// Throws InputError.
Sweep readSweep(const fs::path& file) try {
    if (!nameIsTaken(file)) return {};
    const Json record = readJsonFile(file);
    if (record.at("version") != kSweepVersion)
        throw InputError("format_too_new", {{"path", file.string()}, {"version", record.at("version")}});
    return record.at("values").get<Sweep>();
} catch (const Json::exception&) {
    throw InputError("preset_damaged", {{"path", file.string()}});
}

bool belongsToOneJob(const std::string& key) {
    constexpr auto kKeys = std::to_array<std::string_view>(
        {"output", "data.path", "data.sources", "data.encoding", "data.caption", "data.speaker", "train.trigger_word",
         "train.initial_lora", "train.finish_by", "preview.prompts", "preview.image", "preview.speaker",
         "preview.reference", "preview.reference_text", "export.reference", "data.mask_folder",
         "train.preservation_class"});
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
    const fs::path sweep = sweepFileOf(fileOf(name));
    if (!form.sweep().empty())
        return writeFileAtomically(sweep, toLine({{"version", kSweepVersion}, {"values", form.sweep()}}));
    std::error_code absent;
    fs::remove(sweep, absent);
}

void Presets::apply(const QString& name, JobForm& form) const {
    Json values = JobFile::readAsWritten(fileOf(name)).values();
    for (const auto& [key, value] : form.job().values().items()) {
        if (belongsToOneJob(key) && key != "output") values[key] = value;
    }
    const Sweep sweep = readSweep(sweepFileOf(fileOf(name)));
    form.loadImported(values);
    for (const auto& [key, all] : sweep) {
        // A value that was edited in the job file goes before the sweep.
        if (all.empty() || !values.contains(key) || values[key] != all.front()) continue;
        QStringList texts;
        for (const Json& value : all) texts << sweptText(key, value);
        form.enter(key, texts.join(", "));
    }
    form.noteSource({"draft.from_preset", {{"name", name.toStdString()}}});
}

void Presets::remove(const QString& name) const {
    if (std::error_code error; !fs::remove(fileOf(name), error) && error)
        throw InputError("folder_unwritable", {{"path", m_folder.string()}, {"reason", systemReason(error.value())}});
    std::error_code absent;
    fs::remove(sweepFileOf(fileOf(name)), absent);
}

}  // namespace danlu
