#include "app/draft/model_inspection.h"

#include <algorithm>

#include "app/draft/typing_pause.h"

namespace danlu {

ModelInspection::ModelInspection(EngineHost& host) : m_host(host) {
    m_pause.setSingleShot(true);
    connect(&m_pause, &QTimer::timeout, this, &ModelInspection::ask);
}

void ModelInspection::inspect(const JobFile& job) {
    m_query.cancel();
    m_pause.stop();
    m_answer = {};
    m_isWaiting = job.has("model.path");
    m_arguments = QStringList{QString::fromStdString(job.values().value("model.path", ""))};
    for (const auto& [key, value] : job.values().items()) {
        if (key.starts_with("model.") && key != "model.path")
            m_arguments << "--set" << QString::fromStdString(key + "=" + toLine(value));
    }
    if (m_isWaiting) m_pause.start(kTypingPause);
    Q_EMIT changed();
}

void ModelInspection::ask() {
    m_query.ask<ModelReport>(m_host, {"inspect", m_arguments}, [this](const EngineAnswer<ModelReport>& answer) {
        m_isWaiting = false;
        m_answer = answer;
        if (answer.report && answer.report->problem) m_answer.error = answer.report->problem;
        Q_EMIT changed();
    });
}

bool ModelInspection::passed() const {
    return !error() && report() && report()->complete && report()->pipeline;
}

std::optional<Medium> ModelInspection::medium() const {
    return report() && report()->geometry ? std::optional(report()->geometry->medium) : std::nullopt;
}

SettingValue ModelInspection::defaultOf(const std::string& key) const {
    const Json& fallback = findSetting(key).fallback;
    return SettingValue(key, report() && report()->defaults ? report()->defaults->value(key, fallback) : fallback);
}

bool ModelInspection::needs(const std::string& key) const {
    if (!report()) return false;
    if (key == "model.variant") return report()->variants.size() > 1;
    return std::ranges::any_of(report()->needs,
                               [&](const auto& need) { return key == "model.components." + need.first; });
}

}  // namespace danlu
