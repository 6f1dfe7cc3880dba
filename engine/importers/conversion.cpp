#include "importers/conversion.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "importers/documents.h"
#include "importers/formats.h"
#include "importers/python_literals.h"
#include "job/settings.h"

namespace danlu::setup {
namespace {

constexpr std::size_t kMostEntries = 64;

bool startsWithAny(const std::string& name, Conversion::Names starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

/// "owner/name", unless the owner is what trainers call their folder of models.
bool looksLikeHubName(const std::string& written) {
    static constexpr std::array<std::string_view, 11> kFolders{
        "", ".", "..", "~", "models", "data", "ckpts", "checkpoints", "weights", "pretrained", "pretrained_models"};
    return std::ranges::count(written, '/') == 1 && !written.ends_with('/') &&
           std::ranges::count(kFolders, written.substr(0, written.find('/'))) == 0;
}

}  // namespace

std::optional<double> numberIn(const Json& value) {
    if (value.is_number()) return value.get<double>();
    if (!value.is_string()) return std::nullopt;
    std::string text = value;
    std::erase(text, '_');
    double number = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || stop != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
    return number;
}

Json withKeysRenamed(const Json& table, const Json& names) {
    if (!table.is_object()) return table;
    Json renamed = Json::object();
    for (const auto& [key, value] : table.items()) renamed[names.value(key, key)] = value;
    return renamed;
}

bool isPresent(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(path, ignored);
}

Conversion::Conversion(const ImportRequest& request, std::string format)
    : m_request(&request),
      m_folder(fs::absolute(request.file).lexically_normal().parent_path()),
      m_result{.format = std::move(format), .job = JobFile(m_folder)} {
    job().set("version", kJobFileVersion);
}

void Conversion::offerAll(const Json& table, Names whole, const std::string& prefix) {
    for (const auto& [name, value] : table.items()) {
        if (value.is_object() && std::ranges::count(whole, name) == 0) {
            offerAll(value, whole, prefix + name + ".");
        } else if (!value.is_null()) {
            offer(prefix + name, value);
        }
    }
}

std::vector<std::string> Conversion::offerEach(const std::string& name) {
    const Json list = m_options.value(name, Json());
    m_options.erase(name);
    if (list.size() > kMostEntries) throw InputError("import_too_complex");
    std::vector<std::string> prefixes;
    for (const Json& entry : list) {
        if (!entry.is_object()) {
            omit(name, Message{"import.value_unknown"});
            continue;
        }
        offerAll(entry, {}, prefixes.emplace_back(name + "[" + std::to_string(prefixes.size()) + "]."));
    }
    return prefixes;
}

void Conversion::rename(const std::string& spelling, const std::string& name) {
    if (!has(spelling)) return;
    offer(name, Json(m_options.at(spelling)));
    m_options.erase(spelling);
    m_spellings[name] = spelling;
}

std::vector<std::string> Conversion::offered() const {
    std::vector<std::string> names;
    for (const auto& option : m_options.items()) names.push_back(option.key());
    return names;
}

void Conversion::assume(const Json& defaults) {
    std::vector<std::string> assumed;
    for (const auto& [name, value] : defaults.items()) {
        if (has(name)) continue;
        offer(name, value);
        assumed.push_back(name + " " + (value.is_string() ? value.get<std::string>() : value.dump()));
    }
    if (!assumed.empty()) note(Message{"import.assumed", {{"format", m_result.format}, {"options", assumed}}});
}

std::optional<Json> Conversion::take(const std::string& name) {
    if (!has(name)) return std::nullopt;
    Json value = m_options.at(name);
    m_options.erase(name);
    if (holdsComputedValue(value)) {
        omit(name, Message{"import.computed"});
    } else if (value == "auto") {
        omit(name, Message{"import.automatic"});
    } else {
        return value;
    }
    return std::nullopt;
}

std::optional<std::string> Conversion::takeText(const std::string& name) {
    const std::optional<Json> value = take(name);
    if (value && value->is_string() && !value->get<std::string>().empty()) return value->get<std::string>();
    if (value) omit(name, Message{"import.value_unknown"});
    return std::nullopt;
}

std::optional<double> Conversion::takeNumber(const std::string& name) {
    const std::optional<Json> value = take(name);
    if (value && !numberIn(*value)) omit(name, Message{"import.value_unknown"});
    return value ? numberIn(*value) : std::nullopt;
}

std::optional<int> Conversion::takeCount(const std::string& name) {
    const std::optional<double> number = takeNumber(name);
    if (number && *number >= 1 && *number <= kLargestCount && *number == std::floor(*number)) {
        return static_cast<int>(*number);
    }
    if (number) omit(name, Message{"import.value_unknown"});
    return std::nullopt;
}

std::optional<bool> Conversion::takeFlag(const std::string& name) {
    const std::optional<Json> value = take(name);
    if (!value) return std::nullopt;
    return *value != false && *value != 0 && *value != "False" && *value != "false" && *value != "0";
}

std::vector<std::string> Conversion::takeList(const std::string& name) {
    std::vector<std::string> items;
    for (const Json& part : take(name).value_or(Json())) {
        if (!part.is_string()) omit(name, Message{"import.value_unknown"});
        if (part.is_string()) std::ranges::move(splitAtCommas(part), std::back_inserter(items));
    }
    return items;
}

void Conversion::set(const std::string& name, const std::string& key, const Json& value) {
    try {
        job().set(key, value);
    } catch (const InputError& refusal) {
        omit(name, refusal.message());
    }
}

void Conversion::carry(std::initializer_list<std::pair<const char*, const char*>> pairs) {
    for (const auto& [name, key] : pairs) {
        const SettingKind kind = findSetting(key).kind;
        if (kind == SettingKind::Path) {
            if (const auto path = takeText(name)) setPath(name, key, *path);
        } else if (kind == SettingKind::Integer || kind == SettingKind::Number) {
            if (const auto number = takeNumber(name)) set(name, key, *number);
        } else if (const auto value = take(name)) {
            set(name, key, *value);
        }
    }
}

void Conversion::carryChoice(const std::string& name, const std::string& key, const Json& choices) {
    const std::optional<std::string> choice = takeText(name);
    if (!choice) return;
    const auto sameLetter = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
    for (const auto& [theirs, ours] : choices.items()) {
        if (std::ranges::equal(theirs, *choice, sameLetter)) return set(name, key, ours);
    }
    omit(name, Message{"import.value_unknown"});
}

void Conversion::offload(const std::string& what) {
    Json list = job().values().value("parallel.offload", Json::array());
    if (std::ranges::find(list, Json(what)) == list.end()) list.push_back(what);
    job().set("parallel.offload", list);
}

void Conversion::setBatch(const std::string& name, double perGpu, int accumulation, int gpusPerSample) {
    const double batch = std::max(1.0, std::floor(perGpu * accumulation * gpus() / gpusPerSample));
    set(name, "train.batch", batch);
    if (!job().has("train.batch")) return;
    const Json sum{{"batch", job().at("train.batch")},
                   {"each", perGpu},
                   {"gpus", gpus()},
                   {"accumulation", accumulation},
                   {"sharing", gpusPerSample}};
    note(gpusPerSample > 1 ? Message{"import.batch_shared", sum} : Message{"import.batch", sum});
}

void Conversion::setWarmup(const std::string& name, int batchesPerStep) {
    const double warmup = takeNumber(name).value_or(0);
    if (warmup >= 1) {
        set(name, "train.warmup_steps", std::floor(warmup / batchesPerStep));
    } else if (warmup > 0 && job().has("train.steps")) {
        set(name, "train.warmup_steps", std::floor(warmup * job().at("train.steps").get<double>()));
    } else if (warmup != 0) {
        omit(name, Message{"import.warmup_share"});
    }
}

int Conversion::gpus() {
    if (!m_gpus) {
        m_gpus = m_request->countGpus();
        note(Message{"import.gpus_assumed", {{"gpus", *m_gpus}}});
    }
    return *m_gpus;
}

fs::path Conversion::locate(const std::string& written) const {
    if (written.starts_with('~')) return written;
    for (fs::path folder = m_folder; folder.has_relative_path(); folder = folder.parent_path()) {
        if (isPresent(folder / written)) return (folder / written).lexically_normal();
    }
    return (m_folder / written).lexically_normal();
}

void Conversion::setPath(const std::string& name, const std::string& key, const std::string& written) {
    // An output folder of the same name further up is somebody else's.
    const fs::path path = key == "output" && !written.starts_with('~') ? m_folder / written : locate(written);
    const bool onHub = key.starts_with("model.") && looksLikeHubName(written) && !isPresent(path);
    if (onHub && key != "model.path") return omit(name, Message{"import.component_on_hub"});
    set(name, key, onHub ? written : path.string());
}

std::optional<std::string> Conversion::readBeside(const std::string& name, const std::string& written) {
    try {
        return readRequired(written);
    } catch (const InputError& refusal) {
        omit(name, refusal.message());
        return std::nullopt;
    }
}

Json Conversion::readYamlBeside(const std::string& name, const std::string& written) {
    const std::optional<std::string> text = readBeside(name, written);
    return text ? parseSetupYaml(*text, locate(written)) : Json();
}

Json Conversion::readTomlBeside(const std::string& name, const std::string& written) {
    const std::optional<std::string> text = readBeside(name, written);
    return text ? parseSetupToml(*text, locate(written)) : Json();
}

void Conversion::refuse(const Message& kind) const {
    throw InputError("import_unsupported", {{"path", m_request->file.string()}, {"kind", kind}});
}

void Conversion::omit(const std::string& option, Message reason) {
    const std::string& name = m_spellings.contains(option) ? m_spellings.at(option) : option;
    auto& omitted = m_result.omitted;
    const auto alike = std::ranges::find(omitted, reason, &ImportedSetup::Omission::reason);
    if (alike == omitted.end()) {
        omitted.push_back({{name}, std::move(reason)});
    } else if (alike->names.back() != name) {
        alike->names.push_back(name);
    }
}

void Conversion::omitAll(Names starts, const Message& reason) {
    for (const std::string& name : offered()) {
        if (!startsWithAny(name, starts)) continue;
        m_options.erase(name);
        omit(name, reason);
    }
}

void Conversion::dropAll(Names starts) {
    for (const std::string& name : offered()) {
        if (startsWithAny(name, starts)) m_options.erase(name);
    }
}

void Conversion::dropValues(const Json& values) {
    for (const std::string& name : offered()) {
        if (std::ranges::find(values, m_options.at(name)) != values.end()) m_options.erase(name);
    }
}

void Conversion::dropSwitchedOff() {
    dropValues({false, "false", "False", 0, "0", "", "NONE", "NEVER", Json::array()});
}

ImportedSetup Conversion::finish() {
    omitAll({""}, Message{"import.no_equivalent"});
    std::vector<std::string> fixed;
    for (const auto& [key, value] : job().values().items()) {
        if (key.starts_with("parallel.") && key != "parallel.devices") fixed.push_back(key);
        if (findSetting(key).kind != SettingKind::Path) continue;
        const fs::path path = value.get<std::string>();
        if (key != "output" && path.is_absolute() && !isPresent(path)) {
            note(Message{"import.path_absent", {{"key", key}, {"path", value}}});
        }
    }
    if (!fixed.empty()) note(Message{"import.memory_fixed", {{"keys", fixed}}});
    for (const char* key : {"output", "model.path", "data.path"}) {
        if (!job().has(key)) m_result.missing.emplace_back(key);
    }
    return std::move(m_result);
}

}  // namespace danlu::setup
