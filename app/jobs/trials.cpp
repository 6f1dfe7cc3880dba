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
    const QByteArray hash =
        QCryptographicHash::hash(QByteArray::fromStdString(toLine(recipe)), QCryptographicHash::Sha256);
    return job.folder().trials() / ("step-" + std::to_string(trial.step) + "-" + hash.toHex().left(16).toStdString() +
                                    trialExtensionOf(job.medium()));
}

}  // namespace

std::optional<ClipFile> Trials::find(const JobMonitor& job, const Trial& trial) {
    for (const auto& [index, byStep] : job.progress().previews) {
        const auto preview = byStep.find(trial.step);
        if (preview == byStep.end() || preview->second.prompt.simplified() != trial.prompt) continue;
        const ClipFile& file = preview->second.file;
        if (std::error_code absent; fs::exists(file.path, absent)) return file;
    }
    const fs::path clip = clipOf(job, trial);
    if (std::error_code absent; !fs::exists(clip, absent)) return std::nullopt;
    try {
        const auto made = readJsonFile(fs::path(clip).replace_extension(".json")).get<GeneratedFile>();
        const PictureFacts picture = made.picture.value_or(PictureFacts());
        return ClipFile{clip, {picture.width, picture.height}, picture.frames, job.settings().value("data.fps", 16.0)};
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
    const std::vector<fs::path> adapters =
        weights.empty() ? std::vector<fs::path>() : CheckpointFolder(weights).adapters();
    Order order{.host = &job.host(),
                .model = job.setting("model.path").path(),
                .options = {"--job", toQString(job.folder().jobFile()), "--prompt=" + trial.prompt, "--output",
                            toQString(clip)},
                .record = record,
                .devices = std::make_unique<DeviceReservation>(job.devices())};
    if (!adapters.empty()) {
        order.options << "--lora" << toQString(adapters.size() == 1 ? adapters.front() : weights);
    } else if (const fs::path result = resultAt(job.folder(), trial.step, job.progress().exportedSteps);
               !result.empty()) {
        order.model = result;
    } else if (trial.step > 0) {
        order.exporting = {toQString(job.folder().root()), "--step", QString::number(trial.step)};
    }
    m_orders.push_back(std::move(order));
    m_error.reset();
    if (m_orders.size() == 1) begin();
    Q_EMIT changed();
}

void Trials::cancel() {
    m_engine.cancel();
    dropExport();
    m_orders.clear();
    Q_EMIT changed();
}

void Trials::begin() {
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
    m_engine.ask<ExportReport>(
        *order.host, {"export", order.exporting + QStringList{"--output", toQString(m_export->path())}}, exported);
}

void Trials::sample(const fs::path& model) {
    const Order& order = m_orders.front();
    m_engine.ask<GeneratedFile>(*order.host, {"sample", QStringList{toQString(model)} + order.options},
                                [this](const EngineAnswer<GeneratedFile>& answer) { receive(answer); });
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
        if (answer.report) writeFileAtomically(m_orders.front().record, toLine(*answer.report));
        m_orders.pop_front();
    } catch (const Error& error) {
        m_error = error.message();
        m_orders.clear();
    }
    if (isBusy()) begin();
    Q_EMIT changed();
}

}  // namespace danlu
