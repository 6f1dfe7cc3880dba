#include "app/dataset/dataset_model.h"

// The part of DatasetModel that concerns a job's further sources. Each has a model of its own, which gets its target
// from the first, since the defaults depend on all sources together.

namespace danlu {

DatasetModel& DatasetModel::source(int index) {
    if (index == 0) return *this;
    while (std::ssize(m_further) < index) {
        DatasetModel& added = *m_further.emplace_back(std::make_unique<DatasetModel>(m_host));
        connect(&added, &DatasetModel::edited, this, &DatasetModel::edited);
        added.m_chooseInJob = std::bind_front(&DatasetModel::chooseForSource, this, std::ssize(m_further));
    }
    updateSources();
    return *m_further.at(index - 1);
}

void DatasetModel::addSource(const fs::path& path) {
    Json sources = m_job.values().value("data.sources", Json::array());
    sources.push_back({{"path", fs::absolute(path).string()}});
    choose({{"data.sources", sources}});
}

void DatasetModel::removeSource(int index) {
    Json sources = m_job.values().value("data.sources", Json::array());
    if (index < 1 || index > std::ssize(sources)) return;
    sources.erase(index - 1);
    choose({{"data.sources", sources.empty() ? Json() : sources}});
}

bool DatasetModel::setsItself(const std::string& key) const {
    return m_chooseInJob ? m_ownKeys.contains(key) : m_job.has("data." + key);
}

void DatasetModel::chooseForSource(std::ptrdiff_t index, const Json& values) {
    constexpr std::string_view kPrefix = "data.";
    Json inJob{{"data.sources", m_job.values().value("data.sources", Json::array())}};
    if (index > std::ssize(inJob["data.sources"])) return;
    for (const auto& [key, value] : values.items()) {
        if (!key.starts_with(kPrefix)) {
            inJob[key] = value;
        } else if (value.is_null()) {
            inJob["data.sources"][index - 1].erase(key.substr(kPrefix.size()));
        } else {
            inJob["data.sources"][index - 1][key.substr(kPrefix.size())] = value;
        }
    }
    choose(inJob);
}

void DatasetModel::updateSources() {
    const Json tables = m_job.values().value("data.sources", Json::array());
    for (std::size_t index = 0; index < m_further.size(); ++index) {
        DatasetModel& model = *m_further[index];
        if (index >= m_furtherTargets.size() || index >= tables.size()) {
            if (!model.path().empty()) model.open({});
            continue;
        }
        const Reading before = model.reading();
        model.m_givenTarget = m_furtherTargets[index];
        model.m_ownKeys = tables[index];
        model.m_job = m_job;
        if (model.path() != model.m_givenTarget->source.path) {
            model.open(model.m_givenTarget->source.path);
            continue;
        }
        model.askModel();
        if (model.reading() != before) model.restartScan();
        model.refit();
    }
}

}  // namespace danlu
