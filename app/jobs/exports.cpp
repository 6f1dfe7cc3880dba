#include "app/jobs/exports.h"

#include <algorithm>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "job/job.h"
#include "protocol/results.h"

namespace danlu {

int checkpointsToAverage(const JobMonitor& job) {
    const Curve& losses = job.progress().validationLoss;
    // Only a voice's adapters are always merged, and merged weights of any kind have an exact average.
    const bool isInexact = job.setting("train.method") == "lokr" || job.setting("train.method") == "dora";
    if (losses.empty() || (isInexact && job.medium() != Medium::Voice)) return 0;
    const auto judged = std::ranges::count_if(checkpointsOf(job.folder()), [&](const auto& checkpoint) {
        return losses.nearest(checkpoint.first).step == checkpoint.first;
    });
    if (judged < 2) return 0;
    JobFile averaging;
    averaging.fill({{"export.from", "average"}, {"export.best", job.settings().value("export.best", 1)}});
    return std::min(static_cast<int>(judged), ExportSettings::from(averaging).best);
}

QString exportName(const QString& title, int step) {
    return title + (step > 0 ? "-step-" + QString::number(step) : "-average");
}

bool canMerge(const JobMonitor& job, int step) {
    return checkpointsOf(job.folder()).contains(step);
}

bool liesReady(const JobMonitor& job, const ExportOrder& order) {
    return order.averageOf == 0 && !order.merges && !checkpointsOf(job.folder()).contains(order.step);
}

std::function<fs::path()> copyingOfResult(const JobMonitor& job, int step, const fs::path& parent,
                                          const QString& title) {
    return [folder = job.folder(), result = resultAt(job.folder(), step, job.progress().exportedSteps),
            target = freeFolder(parent, asFileName(exportName(title, step)).toStdString())] {
        copyResult(folder, {result}, target);
        return target;
    };
}

void Exports::start(const JobMonitor& job, const ExportOrder& order, const fs::path& parent, const QString& title) {
    QString name = exportName(title, order.averageOf > 0 ? 0 : order.step);
    if (order.merges) name += "-merged";
    m_latest = {
        .job = job.folder().root(), .folder = freeFolder(parent, asFileName(name).toStdString()), .running = true};
    QStringList arguments{toQString(m_latest.job), "--output", toQString(m_latest.folder)};
    if (order.averageOf > 0) {
        arguments << "--set" << "export.from=average" << "--set" << "export.best=" + QString::number(order.averageOf);
    } else {
        arguments << "--step" << QString::number(order.step);
    }
    if (order.merges) arguments << "--set" << "export.form=merged";
    // It names no device, and so keeps only a shutdown waiting.
    if (const QString machine = job.sidePlacement().machine; !machine.isEmpty()) m_stay.emplace("none", machine);
    const EngineCall call{
        .command = "export", .arguments = arguments, .jobFolder = m_latest.job, .fetched = m_latest.folder};
    m_engine.ask<ExportReport>(job.sideHost(), call, [this](const EngineAnswer<ExportReport>& answer) {
        m_stay.reset();
        m_latest.running = false;
        m_latest.error = answer.error;
        if (answer.report) m_latest.steps = answer.report->steps;
        Q_EMIT changed();
    });
    Q_EMIT changed();
}

}  // namespace danlu
