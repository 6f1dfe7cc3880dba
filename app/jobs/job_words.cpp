#include "app/jobs/job_words.h"

#include <algorithm>
#include <cmath>

#include "app/format.h"
#include "app/machines/machine_words.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "job/course/automatic.h"
#include "job/course/first_part.h"

namespace danlu {
namespace {

QString describeEpoch(const JobMonitor& job, const Submission& submission) {
    const JobProgress& progress = job.progress();
    // The two networks of a voice each count their own epochs.
    if (progress.totalSteps == 0 || job.setting("train.part") == kBothParts) return {};
    double stepsPerEpoch = submission.stepsPerEpoch;
    const bool countsEpochs = job.setting("train.steps").isEmpty() && !progress.heldSeconds;
    if (const std::optional<double> epochs = job.setting("train.epochs").number(); epochs && countsEpochs)
        stepsPerEpoch = progress.totalSteps / *epochs;
    if (stepsPerEpoch <= 0) return {};
    const auto epochOf = [&](int step) { return std::max(1.0, std::ceil((step / stepsPerEpoch) - 1e-6)); };
    return Tr::tr("epoch %1 of %2").arg(epochOf(progress.step), 0, 'f', 0).arg(epochOf(progress.totalSteps), 0, 'f', 0);
}

/// Empty unless the job's files or its model are on their way to its machine.
QString describeDeparture(const JobMonitor& job) {
    const RemoteNews news = job.remote().value_or(RemoteNews());
    const auto counted = [&](const QString& words) {
        return words.arg(job.machineName(), formatSize(news.doneBytes), formatSize(news.totalBytes));
    };
    switch (news.transfer) {
        case RemoteNews::Transfer::Checking:
            return Tr::tr("Finding out which files %1 lacks...").arg(job.machineName());
        case RemoteNews::Transfer::Sending:
            return counted(Tr::tr("Sending to %1: %2 of %3"));
        case RemoteNews::Transfer::Downloading:
            return counted(Tr::tr("%1 is downloading the model: %2 of %3"));
        case RemoteNews::Transfer::Fetching:
        case RemoteNews::Transfer::None:
            break;
    }
    return {};
}

}  // namespace

QString describeJob(const JobMonitor& job) {
    const fs::path model = job.setting("model.path").path();
    QStringList parts{model == kStarter ? Tr::tr("Starter (a miniature for learning the app)") : formatSource(model),
                      job.setting("train.part") == kBothParts ? QString() : job.setting("train.part").described(),
                      job.setting("train.method").described()};
    if (const auto& plan = job.progress().plan)
        parts << (plan->ranks.size() == 1 ? Tr::tr("1 device") : Tr::tr("%1 devices").arg(plan->ranks.size()));
    if (!job.machineId().isEmpty()) parts << Tr::tr("on %1").arg(job.machineName());
    parts.removeAll(QString());
    return parts.join(" · ");
}

QString describeSilence(const JobMonitor& job) {
    const std::optional<double> since = job.remote().value_or(RemoteNews()).silentSince;
    return since ? Tr::tr("Nothing heard since %1").arg(formatPastTime(*since)) : QString();
}

QString describeCost(const JobMonitor& job, const Submission& submission) {
    const double seconds = job.progress().elapsed - submission.secondsElsewhere;
    const QString cost = job.machine() != nullptr && seconds > 0 ? formatCost(job.machine()->entry(), seconds) : "";
    if (cost.isEmpty()) return {};
    return (job.status() == JobStatus::Finished ? Tr::tr("cost about %1") : Tr::tr("cost so far about %1")).arg(cost);
}

std::optional<double> fractionSent(const JobMonitor& job) {
    const RemoteNews news = job.remote().value_or(RemoteNews());
    if (describeDeparture(job).isEmpty() || news.totalBytes <= 0) return std::nullopt;
    return std::clamp(static_cast<double>(news.doneBytes) / static_cast<double>(news.totalBytes), 0.0, 1.0);
}

QString describePhase(const JobMonitor& job) {
    const JobProgress& progress = job.progress();
    if (QString silence = describeSilence(job); !silence.isEmpty() && isActive(job.status())) return silence;
    if (QString departure = describeDeparture(job); !departure.isEmpty()) return departure;
    if (job.status() == JobStatus::Stopping) return Tr::tr("Saving and pausing...");
    if (!isActive(job.status())) return statusName(job.status());
    if (job.status() != JobStatus::Starting && !progress.phase.phase.empty()) {
        QString sentence = Tr::tr("%1...").arg(say({"phase." + progress.phase.phase}));
        if (progress.phase.total <= 1) return sentence;
        return QString("%1  %2 / %3")
            .arg(sentence, QString::number(progress.phase.done), QString::number(progress.phase.total));
    }
    if (job.status() != JobStatus::Running || progress.step <= progress.resumedAt)
        return Tr::tr("Starting the engine...");
    if (!progress.part || job.setting("train.part") != kBothParts) return Tr::tr("Training...");
    return Tr::tr("Training part %1 of 2: %2")
        .arg(progress.secondPartFrom > 0 ? 2 : 1)
        .arg(formatChoice("train.part", progress.part->name));
}

QString describePace(const JobMonitor& job, const Submission& submission) {
    const JobProgress& progress = job.progress();
    QStringList parts;
    if (progress.totalSteps > 0) parts << Tr::tr("Step %1 of %2").arg(progress.step).arg(progress.totalSteps);
    if (progress.step > 0) parts << describeEpoch(job, submission);
    if (const auto seconds = progress.stepSeconds()) parts << Tr::tr("%1 per step").arg(formatDuration(*seconds));
    if (progress.elapsed >= 1) parts << Tr::tr("%1 so far").arg(formatDuration(std::floor(progress.elapsed)));
    if (isActive(job.status()) && progress.savedStep > 0) parts << Tr::tr("saved at step %1").arg(progress.savedStep);
    if (const RemoteNews news = job.remote().value_or(RemoteNews()); news.transfer == RemoteNews::Transfer::Fetching)
        parts
            << Tr::tr("%1 still to fetch").arg(formatSize(std::max<std::int64_t>(0, news.totalBytes - news.doneBytes)));
    parts.removeAll(QString());
    return parts.join(" · ");
}

QString describeResult(const JobProgress& progress) {
    const QString last = QString::number(progress.step);
    QStringList files;
    for (const fs::path& file : progress.named) files << toQString(file);
    if (files.isEmpty())
        files << toQString(progress.exported.has_extension() ? progress.exported : progress.exported / "");
    const QString result = files.join(Tr::tr(", "));
    const std::vector<int>& steps = progress.exportedSteps;
    if (steps == std::vector{progress.step})
        return Tr::tr("Done at step %1. Your result is %2 in the job's folder.").arg(last, result);
    return (steps.size() == 1
                ? Tr::tr("Done at step %1. Your result, %2 in the job's folder, is step %3, which validated best.")
                : Tr::tr("Done at step %1. Your result, %2 in the job's folder, is the average of steps %3."))
        .arg(last, result, formatSteps(steps));
}

std::vector<std::string> differingKeys(const std::vector<std::shared_ptr<JobMonitor>>& jobs, bool onlyAsked) {
    Json given = Json::object();
    for (const auto& job : jobs)
        given.update(onlyAsked ? askedValues(job->folder(), job->settings()) : job->settings());
    std::vector<std::string> keys;
    for (const Setting& setting : settingsWith(given)) {
        const auto isAsFirst = [&](const auto& job) {
            return job->setting(setting.key) == jobs.front()->setting(setting.key);
        };
        if (given.contains(setting.key) && setting.key != "output" && !std::ranges::all_of(jobs, isAsFirst))
            keys.push_back(setting.key);
    }
    return keys;
}

QString describeSetting(const JobMonitor& job, const std::string& key) {
    const SettingValue value = job.setting(key);
    if (key == "train.learning_rate" && value.number()) return formatRate(*value.number());
    if (key == "model.path" || key == "data.path") return formatSource(value.path());
    return value.isEmpty() ? "–" : value.described();
}

}  // namespace danlu
