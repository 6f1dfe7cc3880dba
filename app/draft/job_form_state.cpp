#include <algorithm>

#include "app/draft/job_form.h"
#include "app/format.h"
#include "protocol/events.h"

// What a JobForm keeps of itself, for the next start of the window and for undoing.

namespace danlu {

bool JobForm::hasWork() const {
    const auto isWork = [](const auto& entry) { return entry.first != "goal" && !entry.second.isEmpty(); };
    return m_job.has("model.path") || m_job.has("data.path") || std::ranges::any_of(m_entered, isWork);
}

Json JobForm::state() const {
    Json values = m_job.values();
    values.erase("output");
    // The values cannot tell these two kinds of text.
    Json typed = Json::object();
    for (const auto& [key, text] : m_entered) {
        if (m_refusals.contains(key) || m_sweep.contains(key)) typed[key] = text.toStdString();
    }
    Json state{{"values", values},
               {"typed", typed},
               {"medium", nameOf(m_medium)},
               {"dataset_keys", m_datasetKeys},
               {"inherited", m_inherited},
               {"jobs_folder", m_jobsFolder.string()},
               {"name", m_name.toStdString()},
               {"machine", m_machine.toStdString()},
               {"shuts_down", m_shutsDown}};
    if (m_source) state["source"] = *m_source;
    if (m_origin) {
        state["origin"] = {{"checkpoint", m_origin->checkpoint.string()},
                           {"step", m_origin->step},
                           {"model", m_origin->model.string()}};
    }
    return state;
}

void JobForm::restore(const Json& state) {
    load(state.at("values"));
    for (const Medium medium : kAllMedia) {
        if (state.at("medium") == nameOf(medium)) m_medium = medium;
    }
    for (const auto& [key, text] : state.at("typed").items()) enter(key, QString::fromStdString(text));
    if (deadline().value_or(0) < eventTime()) forget("train.finish_by");
    state.at("dataset_keys").get_to(m_datasetKeys);
    state.at("inherited").get_to(m_inherited);
    if (state.contains("source")) m_source = state.at("source").get<Message>();
    if (const Json from = state.value("origin", Json()); from.is_object()) {
        m_origin = Origin{from.at("checkpoint").get<std::string>(), from.at("step").get<int>(),
                          from.at("model").get<std::string>()};
    }
    m_machine = QString::fromStdString(state.value("machine", ""));
    m_shutsDown = state.value("shuts_down", false);
    chooseOutput(state.at("jobs_folder").get<std::string>(), QString::fromStdString(state.at("name")));
}

void JobForm::undoClear() {
    if (canUndoClear()) restore(std::exchange(m_discarded, nullptr));
}

}  // namespace danlu
