#include "job/job_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "base/error.h"
#include "base/installation.h"
#include "job/ledger_file.h"
#include "job/safekeeping.h"
#include "job/settings.h"

namespace danlu {
namespace {

constexpr std::int64_t kLargestJobFile = 1 << 20;

Json toJson(const toml::node& node) {
    if (const toml::table* table = node.as_table()) {
        Json object = Json::object();
        for (const auto& [key, value] : *table) object[std::string(key.str())] = toJson(value);
        return object;
    }
    if (const toml::array* array = node.as_array()) {
        Json list = Json::array();
        for (const toml::node& value : *array) list.push_back(toJson(value));
        return list;
    }
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* integer = node.as_integer()) return integer->get();
    if (const auto* number = node.as_floating_point()) return number->get();
    if (const auto* flag = node.as_boolean()) return flag->get();
    if (const auto* moment = node.as_date_time()) return (std::ostringstream() << moment->get()).str();
    return nullptr;  // A date or a time alone, which no setting takes.
}

/// Written here because toml++ would print 0.001 with 17 digits, and sort the keys.
std::string toTomlValue(const Json& value) {
    if (!value.is_structured()) {
        // JSON's strings are TOML's, except that TOML also escapes DEL.
        std::string text = toLine(value);
        for (std::size_t at = 0; (at = text.find('\x7f', at)) != std::string::npos;) text.replace(at, 1, "\\u007f");
        return text;
    }
    std::string elements;
    for (const auto& [key, element] : value.items()) {
        if (!elements.empty()) elements += ", ";
        if (value.is_object()) elements += key + " = ";
        elements += toTomlValue(element);
    }
    return value.is_object() ? "{ " + elements + " }" : "[" + elements + "]";
}

bool isTextual(SettingKind kind) {
    return kind == SettingKind::Text || kind == SettingKind::Path || kind == SettingKind::ModelChoice;
}

/// A table as typed into a field, with or without its braces. Other text is returned as it is.
Json tableFrom(const std::string& text) {
    try {
        return toJson(toml::parse("value = " + (text.starts_with('{') ? text : "{" + text + "}"))).at("value");
    } catch (const toml::parse_error&) {
        return text;
    }
}

/// Accepts what can only mean one thing: `devices = 0`, `steps = 1e3`, one prompt without brackets.
Json coerce(const Setting& setting, Json value) {
    if (isTextual(setting.kind) && value.is_number_integer()) return value.dump();
    if (setting.kind == SettingKind::Integer && value.is_number_float()) {
        const auto number = value.get<double>();
        if (number == std::floor(number) && std::abs(number) < 1e15) return static_cast<std::int64_t>(number);
    }
    const bool takesTable = setting.kind == SettingKind::Shares || setting.kind == SettingKind::BucketConfig;
    if (takesTable && value.is_string()) return tableFrom(value);
    const bool takesList = setting.kind == SettingKind::TextList || setting.kind == SettingKind::ChoiceList;
    if (takesList && (value.is_string() || value.is_number_integer())) value = Json::array({value});
    if (setting.kind != SettingKind::ChoiceList || !value.is_array()) return value;
    for (Json& choice : value) {
        if (choice.is_number_integer()) choice = choice.dump();
    }
    return value;
}

/// What lay in the old folder lies in the new one. So does what was moved along with it, as with a whole project.
std::string afterMove(const fs::path& path, const fs::path& from, const fs::path& to) {
    if (path.is_relative()) return path.string();
    const fs::path relative = path.lexically_relative(from);
    const fs::path moved = (to / relative).lexically_normal();
    return (*relative.begin() != ".." || (!nameIsTaken(path) && nameIsTaken(moved)) ? moved : path).string();
}

/// Also where nothing but the job file and the checkpoints were copied.
bool holdsJob(const JobFolder& folder) {
    std::error_code absent;
    return folder.hasRun() ||
           std::ranges::any_of(fs::directory_iterator(folder.checkpoints(), absent), [](const fs::path& entry) {
               return JobFolder::stepOfCheckpoint(entry) && nameIsTaken(CheckpointFolder(entry).record());
           });
}

/// Whether `output` is as Danlu stored it, rather than another folder that the user has typed there.
bool namesItsOldPlace(const JobFile& job, const JobFolder& folder) {
    const std::string output = job.values().value("output", "");
    std::error_code absent;
    if (output.empty() || !holdsJob(folder) || fs::equivalent(output, folder.root(), absent)) return false;
    if (const fs::path place = recordedPlaceOf(folder); !place.empty()) return place == output;
    // Release 0.1 did not record the place, but always filled in the defaults and wrote a whole path.
    if (!job.has("version") || !job.has("train.base_precision") ||
        readFile(folder.jobFile()).find("output = " + toTomlValue(output)) == std::string::npos) {
        return false;
    }
    // It wrote the file before its last event, so a later one was edited, perhaps to name a new folder.
    if (nameIsTaken(folder.events()) && !nameIsTaken(output) &&
        fs::last_write_time(folder.jobFile(), absent) >
            fs::last_write_time(folder.events(), absent) + std::chrono::minutes(1)) {
        throw InputError("output_ambiguous", {{"path", folder.root().string()}, {"output", output}});
    }
    return true;
}

/// Release 0.1 wrote its default into every job, where it would now pass for a wish to delete whole checkpoints.
void dropReleasedCheckpointLimit(JobFile& job, const JobFolder& folder) {
    const Json& values = job.values();
    if (values.value("train.method", "") == "full" && values.value("train.keep_checkpoints", 0) == 5 &&
        folder.hasRun() && recordedPlaceOf(folder).empty()) {
        job.erase("train.keep_checkpoints");
    }
}

}  // namespace

JobFile JobFile::read(const fs::path& file) {
    JobFile job = readAsWritten(file);
    const JobFolder folder(job.m_folder);
    if (file.filename() != folder.jobFile().filename()) return job;
    dropReleasedCheckpointLimit(job, folder);
    if (!namesItsOldPlace(job, folder)) return job;
    const fs::path from = job.at("output").get<std::string>();
    const auto moved = [&](const Json& path) { return afterMove(path.get<std::string>(), from, folder.root()); };
    for (const Setting& setting : settingsWith(job.values())) {
        if (!job.has(setting.key)) continue;
        Json value = job.at(setting.key);
        if (setting.kind == SettingKind::Path) job.set(setting.key, moved(value));
        if (setting.kind != SettingKind::Sources) continue;
        for (Json& source : value) {
            source["path"] = moved(source["path"]);
            if (source.contains("mask_folder")) source["mask_folder"] = moved(source["mask_folder"]);
        }
        job.set(setting.key, value);
    }
    return job;
}

JobFile JobFile::readAsWritten(const fs::path& file) {
    const std::string text = readFile(file, kLargestJobFile);
    Json table;
    try {
        table = toJson(toml::parse(text));
    } catch (const toml::parse_error& error) {
        throw InputError(
            "job_syntax",
            {{"path", file.string()}, {"line", error.source().begin.line}, {"detail", error.description()}});
    }
    // Before the keys, since a newer file is likely to have some that this release does not know.
    if (const Json version = table.value("version", Json()); version.is_number() && version > kJobFileVersion) {
        throw InputError("format_too_new", {{"path", file.string()}, {"version", version}});
    }
    JobFile job(fs::absolute(file).parent_path());
    job.setAll("", table);
    return job;
}

JobFile::JobFile(fs::path folder) : m_folder(std::move(folder)) {}

void JobFile::setAll(const std::string& prefix, const Json& table) {
    for (const auto& [name, value] : table.items()) {
        const std::string key = prefix + name;
        const bool isSetting = std::ranges::count(allSettings(), key, &Setting::key) > 0;
        if (value.is_object() && !isSetting) {
            setAll(key + ".", value);
        } else {
            set(key, value);
        }
    }
}

void JobFile::set(const std::string& key, Json value) {
    const Setting& setting = findSetting(key);
    value = coerce(setting, std::move(value));
    setting.check(value);
    if (setting.kind == SettingKind::Path) value = absolute(key, value);
    if (setting.kind == SettingKind::Sources) {
        for (Json& source : value) {
            JobFile checked(m_folder);
            checked.setAll("data.", source);
            for (const auto& entry : source.items()) entry.value() = checked.at("data." + entry.key());
        }
    }
    m_values[key] = std::move(value);
}

std::string JobFile::absolute(const std::string& key, const std::string& path) const {
    const char* home = std::getenv("HOME");
    const bool fromHome = home != nullptr && (path == "~" || path.starts_with("~/"));
    fs::path resolved = (m_folder / (fromHome ? home + path.substr(1) : path)).lexically_normal();
    if (!resolved.has_filename()) resolved = resolved.parent_path();
    // The built-in files keep their name, so that a job survives a move of the installation.
    std::error_code ignored;
    const bool builtIn =
        path == kStarter && (key == "model.path" || (key == "data.path" && !fs::exists(resolved, ignored)));
    // "owner/name", where there is no folder "owner", is a model's name on a hub.
    const fs::path owner = fs::path(path).parent_path();
    const bool onHub = (key == "model.path" || key == "preview.turbo") && !fromHome &&
                       std::ranges::count(path, '/') == 1 && !path.ends_with('/') &&
                       !fs::exists(m_folder / owner, ignored);
    return builtIn || onHub || (key == "train.helper_lora" && path == kNoHelperLora) ? path : resolved.string();
}

void JobFile::assign(std::string_view assignment) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string_view::npos) throw InputError("assignment_invalid", {{"text", assignment}});
    std::string key(assignment.substr(0, equals));
    std::string text(assignment.substr(equals + 1));
    if (key.ends_with(' ')) {  // Spaced as in the file: "train.steps = 200".
        key.erase(key.find_last_not_of(' ') + 1);
        text.erase(0, text.find_first_not_of(' '));
    }
    Json value;
    try {
        value = toJson(toml::parse("value = " + text)).at("value");
    } catch (const toml::parse_error&) {
        value = text;
    }
    // A folder named 2026-12-25 or 1.10 is not a date or a number.
    if (isTextual(findSetting(key).kind) && !value.is_string()) value = text;
    set(key, value);
    // Steps would take precedence, and a job folder's file always has them.
    if (key == "train.epochs") erase("train.steps");
}

void JobFile::erase(const std::string& key) {
    m_values.erase(key);
}

void JobFile::fill(const Json& defaults) {
    for (const auto& [key, value] : defaults.items()) {
        if (!has(key)) set(key, value);
    }
}

const Json& JobFile::at(const std::string& key) const {
    if (!has(key)) throw InputError("setting_missing", {{"key", key}});
    return m_values.at(key);
}

std::string JobFile::toToml() const {
    std::string text;
    std::string section;
    for (const Setting& setting : settingsWith(m_values)) {
        if (!has(setting.key)) continue;
        if (const std::string line = toLine(at(setting.key)); Json::parse(line) != at(setting.key))
            throw InputError("setting_not_utf8", {{"key", setting.key}, {"value", line}});
        const std::size_t dot = setting.key.find('.');
        if (dot != std::string::npos && setting.key.substr(0, dot) != section) {
            section = setting.key.substr(0, dot);
            text += "\n[" + section + "]\n";
        }
        text += setting.key.substr(dot + 1) + " = " + toTomlValue(at(setting.key)) + "\n";
    }
    return text;
}

}  // namespace danlu
