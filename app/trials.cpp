#include "app/trials.h"

#include <QCryptographicHash>
#include <algorithm>

#include "app/format.h"
#include "app/job_files.h"
#include "job/error.h"

namespace danlu {
namespace {

/// A checkpoint with a LoRA, or the export if it is of that step. Empty if there is neither.
fs::path weightsOf(const JobMonitor& job, int step) {
    const std::map<int, fs::path> checkpoints = checkpointsOf(job.folder());
    if (checkpoints.contains(step) && !adaptersIn(checkpoints.at(step)).empty()) return checkpoints.at(step);
    return job.status() == JobStatus::Finished && step == job.progress().step ? job.folder().exported() : fs::path();
}

const char* extensionOf(Medium medium) {
    return medium == Medium::Video ? ".mp4" : medium == Medium::Voice ? ".wav" : ".txt";
}

/// Named after all that decides the clip. A resumed run may reach a step again with other weights, and another loss.
fs::path clipOf(const JobMonitor& job, const Trial& trial) {
    const Curve& loss = job.progress().loss;
    Json recipe{{"prompt", trial.prompt.toStdString()},
                {"loss", loss.empty() || trial.step == 0 ? 0 : loss.nearest(trial.step).value}};
    for (const auto& [key, value] : job.settings().items()) {
        if (key.starts_with("preview.") && key != "preview.prompts") recipe[key] = value;
    }
    const QByteArray hash =
        QCryptographicHash::hash(QByteArray::fromStdString(toLine(recipe)), QCryptographicHash::Sha256);
    return trialFolder(job.folder()) / ("step-" + std::to_string(trial.step) + "-" +
                                        hash.toHex().left(16).toStdString() + extensionOf(job.medium()));
}

}  // namespace

std::optional<ClipFile> Trials::find(const JobMonitor& job, const Trial& trial) {
    for (const auto& [index, byStep] : job.progress().previews) {
        const auto preview = byStep.find(trial.step);
        if (preview == byStep.end() || preview->second.prompt.simplified() != trial.prompt) continue;
        ClipFile file = preview->second.file;
        file.path = job.folder().root() / file.path;
        if (std::error_code absent; fs::exists(file.path, absent)) return file;
    }
    const fs::path clip = clipOf(job, trial);
    if (std::error_code absent; !fs::exists(clip, absent)) return std::nullopt;
    try {
        const Json made = readJsonFile(fs::path(clip).replace_extension(".json"));
        return ClipFile{clip,
                        {made.value("width", 0), made.value("height", 0)},
                        made.value("frames", 1),
                        job.settings().value("data.fps", 16.0)};
    } catch (const std::exception&) {
        return std::nullopt;  // It is still being written, or can be made again.
    }
}

bool Trials::canMake(const JobMonitor& job, int step) {
    return step == 0 || !weightsOf(job, step).empty();
}

void Trials::make(const JobMonitor& job, const Trial& trial) {
    const fs::path clip = clipOf(job, trial);
    const fs::path record = fs::path(clip).replace_extension(".json");
    if (std::ranges::count(m_orders, record, &Order::record) > 0) return;
    const fs::path weights = trial.step == 0 ? fs::path() : weightsOf(job, trial.step);
    const std::vector<fs::path> adapters = weights.empty() ? std::vector<fs::path>() : adaptersIn(weights);
    const bool isWholeModel = !weights.empty() && adapters.empty();
    QStringList arguments{"sample",
                          isWholeModel ? toQString(weights) : formatValue(job.setting("model.path")),
                          "--job",
                          toQString(job.folder().jobFile()),
                          "--prompt=" + trial.prompt,
                          "--output",
                          toQString(clip)};
    if (!adapters.empty()) arguments << "--lora" << toQString(adapters.size() == 1 ? adapters.front() : weights);
    m_orders.push_back({arguments, record});
    m_error.reset();
    if (m_orders.size() == 1) begin();
    Q_EMIT changed();
}

void Trials::cancel() {
    m_engine.cancel();
    m_orders.clear();
    Q_EMIT changed();
}

void Trials::begin() {
    m_engine.ask(m_orders.front().arguments, [this](const EngineAnswer& answer) { receive(answer); });
}

void Trials::receive(const EngineAnswer& answer) {
    try {
        if (answer.error) throw Error(*answer.error);
        writeFileAtomically(m_orders.front().record, toLine(answer.value));
        m_orders.pop_front();
    } catch (const Error& error) {
        m_error = error.message();
        m_orders.clear();
    }
    if (isBusy()) begin();
    Q_EMIT changed();
}

}  // namespace danlu
