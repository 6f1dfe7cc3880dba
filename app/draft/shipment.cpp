#include "app/draft/shipment.h"

#include "app/draft/typing_pause.h"

namespace danlu {

Shipment::Shipment(EngineHost& host) : m_host(host) {
    m_pause.setSingleShot(true);
    connect(&m_pause, &QTimer::timeout, this, &Shipment::ask);
}

void Shipment::follow(const std::optional<JobFile>& job, const QString& edition) {
    m_edition = edition;
    m_job = job.value_or(JobFile());
    Json sources{{"edition", edition.toStdString()}};
    for (const auto& [key, value] : m_job.values().items()) {
        if (!value.is_number() && key != "output" && key != "train.finish_by") sources[key] = value;
    }
    // After a refusal, any change may be the cure.
    if (std::exchange(m_sources, sources) == sources && !m_error) return;
    m_query.cancel();
    m_pause.stop();
    m_contents = {};
    m_error.reset();
    m_isWaiting = m_job.has("model.path") && m_job.has("data.path");
    if (m_isWaiting) m_pause.start(kTypingPause);
    Q_EMIT changed();
}

void Shipment::ask() {
    EngineCall call{"pack", {"--list"}, m_job};
    if (!m_edition.isEmpty()) call.arguments << "--edition=" + m_edition;
    m_query.ask<PortableJob>(m_host, call, [this](const EngineAnswer<PortableJob>& answer) {
        m_isWaiting = false;
        m_error = answer.error;
        if (const std::optional<PortableJob>& job = answer.report) {
            m_contents = {.files = std::ssize(job->inputs), .downloads = job->downloads, .notes = job->notes};
            for (const PortableFile& file : job->inputs) m_contents.bytes += file.bytes;
        }
        Q_EMIT changed();
    });
}

}  // namespace danlu
