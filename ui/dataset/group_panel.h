#pragma once

#include <QBoxLayout>
#include <QWidget>

#include "app/dataset/dataset_model.h"

namespace danlu {

/// A row for each group of a source's items, in which its size, length and repeats are set for the job.
class GroupPanel : public QWidget {
public:
    explicit GroupPanel(DatasetModel& dataset);

private:
    /// Recordings and texts are one group, which has only repeats.
    [[nodiscard]] std::vector<SourceGroup> groups() const;
    void refresh();
    QWidget* buildRow(const SourceGroup& kind, std::size_t index);
    QWidget* buildNumber(const std::string& key, std::size_t index,
                         const std::function<int(const SourceGroup&)>& valueOf);
    QWidget* buildResolutions();
    void set(std::size_t index, const std::string& key, int value);

    DatasetModel& m_dataset;
    QBoxLayout* m_rows;
    /// The keys of the rows as they are built.
    std::string m_shape;
    /// These show the groups' values in the rows.
    std::vector<std::function<void(const std::vector<SourceGroup>&)>> m_updates;
};

}  // namespace danlu
