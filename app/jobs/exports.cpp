#include "app/jobs/exports.h"

#include <algorithm>

#include "app/format.h"
#include "app/jobs/job_files.h"

namespace danlu {

int checkpointsToAverage(const JobMonitor& job) {
    constexpr int kUsualCount = 3;
    const Curve& losses = job.progress().validationLoss;
    if (losses.empty()) return 0;
    const auto judged = std::ranges::count_if(checkpointsOf(job.folder()), [&](const auto& checkpoint) {
        return losses.nearest(checkpoint.first).step == checkpoint.first;
    });
    const int wanted = job.settings().value("export.best", 1);
    return judged < 2 ? 0 : std::min(static_cast<int>(judged), wanted > 1 ? wanted : kUsualCount);
}

void Exports::start(const JobMonitor& job, const ExportOrder& order, const fs::path& parent, const QString& title) {
    QString name = title + (order.averageOf > 0 ? "-average" : "-step-" + QString::number(order.step));
    if (order.merges) name += "-merged";
    m_latest = {
        .job = job.folder().root(), .folder = freeFolder(parent, asFileName(name).toStdString()), .running = true};
    QStringList arguments{"export", toQString(m_latest.job), "--output", toQString(m_latest.folder)};
    if (order.averageOf > 0) {
        arguments << "--set" << "export.from=average" << "--set" << "export.best=" + QString::number(order.averageOf);
    } else {
        arguments << "--step" << QString::number(order.step);
    }
    if (order.merges) arguments << "--set" << "export.form=merged";
    m_engine.ask(arguments, [this](const EngineAnswer& answer) {
        m_latest.running = false;
        m_latest.error = answer.error;
        m_latest.steps = answer.value.value("steps", std::vector<int>());
        Q_EMIT changed();
    });
    Q_EMIT changed();
}

}  // namespace danlu
