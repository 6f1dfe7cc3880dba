#include "app/draft/sweep.h"

#include <QRegularExpression>
#include <QStringList>
#include <algorithm>
#include <array>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "base/error.h"

namespace danlu {
namespace {

constexpr std::size_t kMostSweptKeys = 2;
constexpr std::size_t kMostSweptJobs = 16;

std::string shortNameOf(const std::string& key) {
    if (key == "train.learning_rate") return "lr";
    const std::string name = key.substr(key.rfind('.') + 1);
    return name.starts_with("lora_") ? name.substr(name.find('_') + 1) : name;
}

}  // namespace

QString sweptText(const std::string& key, const Json& value) {
    if (key != "train.learning_rate" || !value.is_number()) return formatValue(value);
    const QString text = formatRate(value.get<double>());
    return text.toDouble() == value.get<double>() ? text : formatValue(value);
}

QStringList splitValues(const Setting& setting, const QString& text) {
    const bool isNumber = setting.kind == SettingKind::Integer || setting.kind == SettingKind::Number;
    // The devices' settings never change the result.
    if (!isNumber || setting.key.starts_with("parallel.")) return {text};
    static const QRegularExpression kGroupedOrDecimal(R"(^(\d{1,3}(,\d{3})+|0,\d+)$)");
    if (kGroupedOrDecimal.match(text).hasMatch()) throw InputError("sweep_ambiguous", {{"text", text.toStdString()}});
    static const QRegularExpression kSeparator(R"(\s*[,;，；、]\s*)");
    const QStringList parts = text.split(kSeparator, Qt::SkipEmptyParts);
    return parts.isEmpty() ? QStringList{text} : parts;
}

void checkSweep(const Sweep& sweep) {
    if (sweep.size() > kMostSweptKeys) throw InputError("sweep_too_wide");
    std::size_t count = 1;
    for (const auto& [key, values] : sweep) count *= values.size();
    if (count > kMostSweptJobs) throw InputError("sweep_too_large", {{"count", count}, {"most", kMostSweptJobs}});
}

std::vector<JobFile> variationsOf(const JobFile& job, const Sweep& sweep) {
    std::vector<JobFile> jobs{job};
    if (sweep.empty() || !job.has("output")) return jobs;
    for (const auto& [key, values] : sweep) {
        for (const JobFile& before : std::exchange(jobs, {})) {
            for (const Json& value : values) {
                JobFile& next = jobs.emplace_back(before);
                next.set(key, value);
                next.set("output", before.at("output").get<std::string>() + "-" + shortNameOf(key) +
                                       sweptText(key, value).toStdString());
            }
        }
    }
    for (JobFile& each : jobs) {
        const fs::path wanted = each.at("output").get<std::string>();
        each.set("output", freeFolder(wanted.parent_path(), wanted.filename()).string());
    }
    return jobs;
}

bool leavesPlanAlone(const std::string& key) {
    constexpr auto kKeys = std::to_array<std::string_view>(
        {"seed", "train.learning_rate", "train.lora_alpha", "train.warmup_steps", "train.weight_decay",
         "train.max_grad_norm", "train.caption_dropout", "train.timestep_shift"});
    return std::ranges::count(kKeys, key) > 0;
}

}  // namespace danlu
