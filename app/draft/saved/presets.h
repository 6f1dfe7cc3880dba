#pragma once

#include <QStringList>

#include "app/draft/job_form.h"

namespace danlu {

/// Named settings, each a job file in one folder. A preset holds the goal, the model and what the user set, with all
/// the values of a sweep, but nothing that belongs to one dataset. What writes or reads throws Error.
class Presets {
public:
    explicit Presets(fs::path folder) : m_folder(std::move(folder)) {}

    [[nodiscard]] QStringList names() const;
    /// Replaces one of that name.
    void save(const QString& name, const JobForm& form) const;
    /// The form keeps its dataset, and what belongs to that.
    void apply(const QString& name, JobForm& form) const;
    void remove(const QString& name) const;

private:
    [[nodiscard]] fs::path fileOf(const QString& name) const;

    fs::path m_folder;
};

}  // namespace danlu
