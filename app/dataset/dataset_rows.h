#pragma once

#include <QAbstractTableModel>

#include "app/dataset/dataset_model.h"

namespace danlu {

/// The items that pass the search and the filter, in the chosen order. QSortFilterProxyModel would go through a
/// QVariant for each comparison, which stalls the window on a large dataset.
class DatasetRows : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column : std::uint8_t {
        Name,
        Status,
        Caption,
        TrainsAs,
        Duration,
        Size,
        Tokens,
        Speaker,
        Rate,
        Messages,
        Characters,
        Confidence,
        ColumnCount
    };
    /// After all but the last, the numbers from before still hold.
    enum class Cause : std::uint8_t { User, ItemsChanged, ItemsRenumbered };
    using Filter = std::function<bool(const DatasetItem&)>;

    DatasetRows(DatasetModel& dataset, QObject* parent);

    /// Each word must be in the name, the speaker or the text, in any case.
    void setSearch(const QString& text);
    /// An empty one lets all pass.
    void setFilter(Filter filter);
    /// Once its caption has been edited, this row stays whatever the filter says, so that the user can go on typing.
    void setCurrent(int row);
    void sort(int column, Qt::SortOrder order) override;
    void setCaptionTitle(const QString& title);

    [[nodiscard]] const DatasetItem& item(int row) const { return m_dataset.items().at(m_numbers.at(row)); }
    /// A row's position among the dataset's items.
    [[nodiscard]] int numberAt(int row) const { return m_numbers.at(row); }

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

Q_SIGNALS:
    /// Around each reset of the model.
    void aboutToRearrange(danlu::DatasetRows::Cause cause);
    void rearranged();

private:
    void arrange(Cause cause);
    [[nodiscard]] bool passes(const DatasetItem& candidate) const;

    DatasetModel& m_dataset;
    QString m_captionTitle;
    QStringList m_words;
    Filter m_filter;
    int m_column = Name;
    Qt::SortOrder m_order = Qt::AscendingOrder;
    std::vector<int> m_numbers;
    int m_currentNumber = -1;
    std::string m_captionWhenChosen;
};

/// From the most urgent.
enum class ItemStatus : std::uint8_t {
    Unusable,
    Flagged,
    Unsure,
    Drafted,
    Excluded,
    HeldOut,
    Trimmed,
    Trains,
    Pending
};

ItemStatus statusOf(const DatasetItem& item);
/// A word or two: the kind of its first problem, if it has one.
QString describeStatus(const DatasetItem& item);
/// "832 × 480 × 81", or for a still "832 × 480".
QString formatBucket(const Bucket& bucket);
/// "22.05 kHz".
QString formatSampleRate(int rate);
/// "1.25 h", or what is under an hour in minutes and seconds.
QString formatHours(double seconds);

}  // namespace danlu
