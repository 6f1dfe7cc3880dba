#include "app/jobs/trials.h"

#include <QCryptographicHash>
#include <QThreadPool>
#include <algorithm>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/media.h"
#include "base/error.h"

namespace danlu {
namespace {

constexpr int kTrialVersion = 1;

/// The base model and a full finetune have no LoRA to weaken.
double strengthOf(const JobMonitor& job, const Trial& trial) {
    return trial.step == 0 || job.setting("train.method") == "full" ? 1 : trial.strength;
}

bool isAsPreviewed(const JobMonitor& job, const Trial& trial) {
    return strengthOf(job, trial) == 1 && (!trial.seed || job.settings().value("preview.seed", Json()) == *trial.seed);
}

Json recordOfTrial(const Trial& trial) {
    Json record{{"version", kTrialVersion},
                {"step", trial.step},
                {"prompt", trial.prompt.toStdString()},
                {"strength", trial.strength}};
    if (trial.seed) record["seed"] = *trial.seed;
    return record;
}

/// Nothing for a damaged record, or one of release 0.1, which did not note the prompt.
std::optional<Trial> readTrial(const fs::path& file) try {
    const Json record = readJsonFile(file).at("trial");
    if (record.at("version") != kTrialVersion) return std::nullopt;
    Trial trial{record.at("step"), QString::fromStdString(record.at("prompt")), record.at("strength")};
    if (record.contains("seed")) trial.seed = record.at("seed").get<std::int64_t>();
    return trial;
} catch (const std::exception&) {
    return std::nullopt;
}

fs::path weightsOf(const JobMonitor& job, int step) {
    return weightsAt(job.folder(), step, job.progress().exportedSteps);
}

/// Named after all that decides the clip. A resumed run may reach a step again with other weights, and another loss.
fs::path clipOf(const JobMonitor& job, const Trial& trial) {
    const Curve& loss = job.progress().loss;
    Json recipe{{"prompt", trial.prompt.toStdString()},
                {"loss", loss.empty() || trial.step <= 0 ? 0 : loss.nearest(trial.step).value}};
    for (const auto& [key, value] : job.settings().items()) {
        if (key.starts_with("preview.") && key != "preview.prompts") recipe[key] = value;
    }
    if (trial.seed) recipe["preview.seed"] = *trial.seed;
    if (const double strength = strengthOf(job, trial); strength != 1) recipe["strength"] = strength;
    const QByteArray hash =
        QCryptographicHash::hash(QByteArray::fromStdString(toLine(recipe)), QCryptographicHash::Sha256);
    return job.folder().trials() / ("step-" + std::to_string(trial.step) + "-" + hash.toHex().left(16).toStdString() +
                                    trialExtensionOf(job.medium()));
}

}  // namespace

std::vector<Trial> Trials::earlier(const JobMonitor& job) {
    std::multimap<fs::file_time_type, Trial, std::greater<>> byTime;
    for (const fs::path& name : visibleFilesIn(job.folder().trials())) {
        const fs::path file = job.folder().trials() / name;
        std::error_code gone;
        if (const std::optional<Trial> trial = file.extension() == ".json" ? readTrial(file) : std::nullopt)
            byTime.emplace(fs::last_write_time(file, gone), *trial);
    }
    std::vector<Trial> trials;
    trials.reserve(byTime.size());
    for (const auto& [time, trial] : byTime) trials.push_back(trial);
    return trials;
}

bool Trials::awaits(const JobMonitor& job, const Trial& trial) const {
    return isBusy() && std::ranges::count(m_orders, clipOf(job, trial).replace_extension(".json"), &Order::record) > 0;
}

std::optional<ClipFile> Trials::find(const JobMonitor& job, const Trial& trial) {
    for (const auto& [index, byStep] : job.progress().previews) {
        const auto preview = byStep.find(trial.step);
        if (preview == byStep.end() || preview->second.prompt.simplified() != trial.prompt ||
            !isAsPreviewed(job, trial))
            continue;
        const ClipFile& file = preview->second.file;
        if (std::error_code absent; fs::exists(file.path, absent)) return file;
    }
    const fs::path clip = clipOf(job, trial);
    if (std::error_code absent; !fs::exists(clip, absent)) return std::nullopt;
    try {
        const auto made = readJsonFile(fs::path(clip).replace_extension(".json")).get<GeneratedFile>();
        const PictureFacts picture = made.picture.value_or(PictureFacts());
        return ClipFile{clip,
                        {picture.width, picture.height},
                        picture.frames,
                        picture.fps.value_or(job.settings().value("data.fps", 16.0))};
    } catch (const std::exception&) {
        return std::nullopt;  // It is still being written, or can be made again.
    }
}

std::optional<Trial> Trials::owedBy(const JobMonitor& job) {
    const JobProgress& progress = job.progress();
    if (progress.savedStep == 0 || progress.previews.empty() || !canMake(job, progress.savedStep)) return std::nullopt;
    const Trial trial{progress.savedStep, progress.previews.begin()->second.rbegin()->second.prompt.simplified()};
    return find(job, trial) ? std::nullopt : std::optional(trial);
}

bool Trials::canMake(const JobMonitor& job, int step) {
    return step == 0 || !weightsOf(job, step).empty();
}

void Trials::make(const JobMonitor& job, const Trial& trial) {
    if (awaits(job, trial)) return;
    const fs::path clip = clipOf(job, trial);
    const fs::path weights = trial.step == 0 ? fs::path() : weightsOf(job, trial.step);
    const std::vector<fs::path> adapters =
        weights.empty() ? std::vector<fs::path>() : CheckpointFolder(weights).adapters();
    const Placement placement = job.sidePlacement();
    Order order{.host = &job.sideHost(),
                .model = job.setting("model.path").path(),
                .options = {"--job", toQString(job.folder().jobFile()), "--prompt=" + trial.prompt, "--output",
                            toQString(clip), "--events"},
                .jobFolder = job.folder().root(),
                .clip = clip,
                .record = fs::path(clip).replace_extension(".json"),
                .trial = trial,
                .devices = std::make_unique<DeviceReservation>(placement.devices, placement.machine)};
    // The job's own devices are another machine's.
    if (placement.machine != job.machineId()) order.options << "--devices" << QString::fromStdString(placement.devices);
    if (trial.seed) order.options << "--seed" << QString::number(*trial.seed);
    if (!adapters.empty()) {
        order.options << "--strength=" + QString::number(trial.strength);
        order.options << "--lora" << toQString(adapters.size() == 1 ? adapters.front() : weights);
    } else if (const fs::path result = resultAt(job.folder(), trial.step, job.progress().exportedSteps);
               !result.empty()) {
        order.model = result;
    } else if (trial.step > 0) {
        order.exporting = {toQString(job.folder().root()), "--step", QString::number(trial.step)};
    }
    m_orders.push_back(std::move(order));
    m_error.reset();
    if (m_orders.size() == 1) {
        m_done = 0;
        begin();
    }
    Q_EMIT changed();
}

void Trials::cancel() {
    m_engine.cancel();
    dropExport();
    m_orders.clear();
    Q_EMIT changed();
}

void Trials::cancelFor(const JobFolder& job) {
    if (std::ranges::any_of(m_orders, [&](const Order& order) { return order.record.parent_path() == job.trials(); }))
        cancel();
}

void Trials::begin() {
    m_fraction.reset();
    const Order& order = m_orders.front();
    if (order.exporting.isEmpty()) return sample(order.model);
    // Beside the checkpoints, since /tmp is often too small for a model.
    try {
        m_export = std::make_shared<PartialFolder>(order.record.parent_path() / "weights");
    } catch (const Error& error) {
        return receive({.error = error.message()});
    }
    const auto exported = [this](const EngineAnswer<ExportReport>& answer) {
        answer.error ? receive({.error = answer.error}) : sample(m_export->path());
    };
    const EngineCall call{.command = "export",
                          .arguments = order.exporting + QStringList{"--output", toQString(m_export->path())},
                          .jobFolder = order.jobFolder};
    m_engine.ask<ExportReport>(*order.host, call, exported);
}

void Trials::sample(const fs::path& model) {
    const Order& order = m_orders.front();
    const auto noteProgress = [this](const Json& line) {
        const std::optional<TimedEvent> timed = parseEvent(line);
        const auto* phase = timed ? std::get_if<PhaseProgress>(&timed->event) : nullptr;
        if (phase == nullptr || phase->total <= 0) return;
        m_fraction = static_cast<double>(phase->done) / static_cast<double>(phase->total);
        Q_EMIT changed();
    };
    const EngineCall call{.command = "sample",
                          .arguments = QStringList{toQString(model)} + order.options,
                          .jobFolder = order.jobFolder,
                          .fetched = order.clip};
    m_engine.ask<GeneratedFile>(
        *order.host, call, [this](const EngineAnswer<GeneratedFile>& answer) { receive(answer); }, noteProgress);
}

void Trials::dropExport() {
    // Deleting a large model takes long enough to stall the window.
    if (m_export)
        QThreadPool::globalInstance()->start([folder = std::exchange(m_export, nullptr)]() mutable { folder.reset(); });
}

void Trials::receive(const EngineAnswer<GeneratedFile>& answer) {
    dropExport();
    try {
        if (answer.error) throw Error(*answer.error);
        Json record = answer.report.value_or(GeneratedFile());
        record["trial"] = recordOfTrial(m_orders.front().trial);
        if (answer.report) writeFileAtomically(m_orders.front().record, toLine(record));
        m_orders.pop_front();
        ++m_done;
    } catch (const Error& error) {
        m_error = error.message();
        m_orders.clear();
    }
    if (isBusy()) begin();
    if (!m_error) Q_EMIT made();
    Q_EMIT changed();
}

}  // namespace danlu
