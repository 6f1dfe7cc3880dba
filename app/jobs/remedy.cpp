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

}  // namespace

std::optional<Remedy> remedyForFailure(const JobMonitor& job, const Message& failure) {
    const MessageCategory category = failure.category();
    const std::optional<PlanReport>& plan = job.progress().plan;
    // The advice of a plan that fits is about speed, and would not save memory.
    if (category == MessageCategory::Memory && plan && !plan->chosen.fits && !plan->advice.empty()) {
        // A checkpoint cannot change its method.
        const auto& [advice, reason] = plan->advice.front();
        const bool isPossible = job.progress().savedStep == 0 || !advice.contains("train.method");
        // Four bits cost quality, which the wizard explains and a button cannot.
        if (isPossible && reason.code != "plan.fits_in_nf4") return resumeWith(advice);
    }
    if (const auto rate = job.setting("train.learning_rate").number(); category == MessageCategory::Divergence && rate)
        return resumeWith({{"train.learning_rate", *rate / 2}});
    if (category == MessageCategory::Link && job.setting("parallel.transport") != "direct")
        return resumeWith({{"parallel.transport", "direct"}});
    if (failure.code == "deadline_missed")
        return Remedy{Resume, Tr::tr("Train in full"), {{"train.finish_by", nullptr}}};
    if (failure.code == "resume_setting_changed") {
        const Json was = Json::parse(failure.arguments.value("was", ""), nullptr, false);
        if (!was.is_discarded()) return resumeWith({{failure.arguments.value("key", ""), was}});
    }
    if (std::optional<Remedy> remedy = remedyForWarning(job, failure)) return remedy;
    return Remedy{EditCopy, Tr::tr("Change the settings...")};
}

std::optional<Remedy> remedyForWarning(const JobMonitor& job, const Message& warning) {
    const MessageCategory category = warning.category();
    // Nothing that is deleted or changed here would help.
    const bool isOfMachine = category == MessageCategory::Disk || category == MessageCategory::Machine ||
                             category == MessageCategory::Download;
    if (job.machine() != nullptr && isOfMachine) return Remedy{ShowMachine, Tr::tr("Show the machine")};
    if (category == MessageCategory::Disk) return Remedy{FreeSpace, Tr::tr("Free up space...")};
    if (category == MessageCategory::Dataset || category == MessageCategory::Encoding)
        return Remedy{ShowDataset, Tr::tr("Show the dataset")};
    const Json best = warning.arguments.value("best_step", Json());
    if (warning.code != "validation_turned" || !best.is_number()) return std::nullopt;
    return Remedy{.kind = ShowBest, .title = Tr::tr("Compare and export step %1").arg(best.get<int>()), .step = best};
}

}  // namespace danlu
