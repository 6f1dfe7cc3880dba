#include "app/jobs/remedy.h"

#include "app/format.h"
#include "app/preferences/language.h"
#include "job/settings.h"

namespace danlu {
namespace {

using enum Remedy::Kind;

Remedy resumeWith(const Json& settings) {
    QStringList changes;
    for (const auto& [key, value] : settings.items()) {
        changes << Tr::tr("%1: %2").arg(say({"setting." + key + ".label"}), formatChoice(key, value));
    }
    return {Resume, Tr::tr("Resume with %1").arg(changes.join(Tr::tr(", "))), settings};
}

bool isAboutData(const std::string& code) {
    return code.starts_with("dataset_") || code.starts_with("manifest_") || code.starts_with("caption") ||
           code.starts_with("media_") || code.starts_with("recording") || code == "sample_left_out" ||
           code == "step_not_finite";
}

}  // namespace

std::optional<Remedy> remedyForFailure(const JobMonitor& job, const Message& failure) {
    const std::string& code = failure.code;
    const std::optional<PlanSummary>& plan = job.progress().plan;
    if (code.starts_with("nothing_fits") && plan && !plan->advice.empty()) {
        // A checkpoint cannot change its method.
        const Json& advice = plan->advice.front().settings;
        if (job.progress().savedStep == 0 || !advice.contains("train.method")) return resumeWith(advice);
    }
    if (const Json rate = job.setting("train.learning_rate"); code.ends_with("_not_finite") && rate.is_number()) {
        return resumeWith({{"train.learning_rate", rate.get<double>() / 2}});
    }
    if ((code == "rank_stalled" || code == "link_corrupts") && job.setting("parallel.transport") != "direct") {
        return resumeWith({{"parallel.transport", "direct"}});
    }
    if (code == "resume_setting_changed") {
        const Json was = Json::parse(failure.arguments.value("was", ""), nullptr, false);
        if (!was.is_discarded()) return resumeWith({{failure.arguments.value("key", ""), was}});
    }
    if (std::optional<Remedy> remedy = remedyForWarning(failure)) return remedy;
    return Remedy{EditCopy, Tr::tr("Change the settings...")};
}

std::optional<Remedy> remedyForWarning(const Message& warning) {
    const std::string& code = warning.code;
    if (code.starts_with("disk_") || code.ends_with("_gave_way") || code == "write_failed")
        return Remedy{FreeSpace, Tr::tr("Free up space...")};
    if (const Json best = warning.arguments.value("best_step", Json()); code == "validation_turned" && best.is_number())
        return Remedy{
            .kind = ShowBest, .title = Tr::tr("Compare and export step %1").arg(best.get<int>()), .step = best};
    if (isAboutData(code)) return Remedy{ShowDataset, Tr::tr("Show the dataset")};
    return std::nullopt;
}

}  // namespace danlu
