#include "app/dataset/dataset_rows.h"

#include <algorithm>
#include <cstring>

#include "app/format.h"
#include "app/preferences/language.h"

namespace danlu {
namespace {

/// What a line can show of a caption.
constexpr std::size_t kShownBytes = 400;
constexpr double kLeastSureConfidence = 0.6;

double volumeOf(const DatasetItem& item) {
    if (item.usage.windows.empty()) return 0;
    const Bucket& bucket = item.usage.windows.front().bucket;
    // The width keeps landscape and portrait apart.
    return static_cast<double>(bucket.cost()) + bucket.width / 1e6;
}

double sortKey(const DatasetItem& item, int column) {
    switch (column) {
        case DatasetRows::Status:
            return static_cast<int>(statusOf(item));
        case DatasetRows::Size:
            return item.picture ? static_cast<double>(item.picture->width) * item.picture->height : 0;
        case DatasetRows::Duration:
            return item.seconds();
        case DatasetRows::TrainsAs:
            return volumeOf(item);
        case DatasetRows::Rate:
            return item.sound ? item.sound->sampleRate : 0;
        case DatasetRows::Messages:
            return item.text ? static_cast<double>(item.text->turns.size()) : 0;
        case DatasetRows::Characters:
            return item.text ? static_cast<double>(item.text->characters()) : 0;
        case DatasetRows::Confidence:
            // What a person wrote comes after every draft.
            return item.draft ? item.draft->confidence.value_or(1) : 2;
        default:
            return item.usage.caption ? item.usage.caption->tokens : 0;
    }
}

void sortBy(int column, std::vector<int>& numbers, const std::vector<DatasetItem>& items) {
    // Equal items keep the dataset's order.
    const auto sort = [&](const auto& compare) {
        const auto isBefore = [&](int a, int b) {
            const auto order = compare(a, b);
            return order == 0 ? a < b : order < 0;
        };
        if (!std::ranges::is_sorted(numbers, isBefore)) std::ranges::sort(numbers, isBefore);
    };
    if (column == DatasetRows::Name) {
        sort([&](int a, int b) { return ::strverscmp(items[a].path.c_str(), items[b].path.c_str()); });
    } else if (column == DatasetRows::Caption) {
        sort([&](int a, int b) { return ::strcasecmp(items[a].caption.c_str(), items[b].caption.c_str()); });
    } else if (column == DatasetRows::Speaker) {
        sort([&](int a, int b) { return ::strverscmp(items[a].speaker.c_str(), items[b].speaker.c_str()); });
    } else {
        std::vector<double> keys(items.size());
        for (const int number : numbers) keys[number] = sortKey(items[number], column);
        sort([&](int a, int b) { return keys[a] - keys[b]; });
    }
}

QString textOf(const DatasetItem& item, int column) {
    const std::vector<Window>& windows = item.usage.windows;
    switch (column) {
        case DatasetRows::Status:
            return describeStatus(item);
        case DatasetRows::Caption:
            return QString::fromStdString(item.caption.substr(0, kShownBytes)).simplified();
        case DatasetRows::Size:
            return item.picture ? QString("%1 × %2").arg(item.picture->width).arg(item.picture->height) : QString();
        case DatasetRows::Duration:
            return item.hasDuration() ? formatDuration(item.seconds()) : QString();
        case DatasetRows::Speaker:
            return QString::fromStdString(item.speaker);
        case DatasetRows::Rate:
            return item.sound ? formatSampleRate(item.sound->sampleRate) : QString();
        case DatasetRows::Messages:
        case DatasetRows::Characters:
            return !item.text ? QString() : QString::number(std::llround(sortKey(item, column)));
        case DatasetRows::Confidence:
            return item.draft && item.draft->confidence ? QString("%1%").arg(qRound(*item.draft->confidence * 100))
                                                        : QString();
        case DatasetRows::TrainsAs:
            if (!item.usable || windows.empty()) return {};
            return formatBucket(windows.front().bucket) +
                   (windows.size() > 1 ? QString(" +%1").arg(windows.size() - 1) : "");
        default:
            return item.usage.caption ? QString::number(item.usage.caption->tokens) : QString();
    }
}

}  // namespace

DatasetRows::DatasetRows(DatasetModel& dataset, QObject* parent) : QAbstractTableModel(parent), m_dataset(dataset) {
    connect(&dataset, &DatasetModel::itemsChanged, this, [this](bool renumbered) {
        arrange(renumbered ? Cause::ItemsRenumbered : Cause::ItemsChanged);
        // One cell stands for all, whose rectangles Qt would work out one by one. The views repaint themselves.
        if (rowCount() > 0) Q_EMIT dataChanged(index(0, 0), index(0, 0));
    });
    arrange(Cause::ItemsRenumbered);
}

void DatasetRows::setSearch(const QString& text) {
    m_words = text.simplified().split(' ', Qt::SkipEmptyParts);
    arrange(Cause::User);
}

void DatasetRows::setFilter(Filter filter) {
    m_filter = std::move(filter);
    arrange(Cause::User);
}

void DatasetRows::setCurrent(int row) {
    if (std::exchange(m_currentNumber, numberAt(row)) != numberAt(row)) m_captionWhenChosen = item(row).caption;
}

void DatasetRows::sort(int column, Qt::SortOrder order) {
    m_column = column;
    m_order = order;
    arrange(Cause::User);
}

bool DatasetRows::passes(const DatasetItem& candidate) const {
    if (m_filter && !m_filter(candidate)) return false;
    if (m_words.isEmpty()) return true;
    QString text =
        m_dataset.nameOf(candidate) + ' ' + QString::fromStdString(candidate.speaker + ' ' + candidate.caption);
    if (candidate.text) {
        for (const Turn& turn : candidate.text->turns) text += ' ' + QString::fromStdString(turn.text);
    }
    return std::ranges::all_of(m_words, [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); });
}

void DatasetRows::arrange(Cause cause) {
    const std::vector<DatasetItem>& items = m_dataset.items();
    if (cause == Cause::ItemsRenumbered) m_currentNumber = -1;
    std::vector<int> numbers;
    for (int number = 0; number < std::ssize(items); ++number) {
        const bool isBeingEdited =
            cause == Cause::ItemsChanged && number == m_currentNumber && items[number].caption != m_captionWhenChosen;
        if (isBeingEdited || passes(items[number])) numbers.push_back(number);
    }
    sortBy(m_column, numbers, items);
    if (m_order == Qt::DescendingOrder) std::ranges::reverse(numbers);
    if (cause != Cause::ItemsRenumbered && numbers == m_numbers) return;
    Q_EMIT aboutToRearrange(cause);
    beginResetModel();
    m_numbers = std::move(numbers);
    endResetModel();
    Q_EMIT rearranged();
}

void DatasetRows::setCaptionTitle(const QString& title) {
    m_captionTitle = title;
    Q_EMIT headerDataChanged(Qt::Horizontal, Caption, Caption);
}

int DatasetRows::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_numbers.size());
}

int DatasetRows::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

QVariant DatasetRows::data(const QModelIndex& index, int role) const {
    if (!index.isValid() || role != Qt::DisplayRole || numberAt(index.row()) >= std::ssize(m_dataset.items()))
        return {};
    return index.column() == Name ? m_dataset.nameOf(item(index.row())) : textOf(item(index.row()), index.column());
}

QVariant DatasetRows::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
    return QStringList{Tr::tr("File"),        Tr::tr("Status"),   m_captionTitle,       Tr::tr("Trains as"),
                       Tr::tr("Duration"),    Tr::tr("Picture"),  Tr::tr("Tokens"),     Tr::tr("Speaker"),
                       Tr::tr("Sample rate"), Tr::tr("Messages"), Tr::tr("Characters"), Tr::tr("Confidence")}
        .value(section);
}

ItemStatus statusOf(const DatasetItem& item) {
    using enum ItemStatus;
    if (item.marks.excluded) return Excluded;
    if (!item.examined && item.problems.empty()) return Pending;
    // An item that has just been included keeps that problem until the next scan.
    if (!item.problems.empty() && kindOf(item.problems.front()) != ProblemKind::Excluded) {
        return item.usable ? Flagged : Unusable;
    }
    if (item.draft) return item.draft->confidence.value_or(1) < kLeastSureConfidence ? Unsure : Drafted;
    if (item.marks.heldOut) return HeldOut;
    return item.marks.isTrimmed() ? Trimmed : Trains;
}

QString describeStatus(const DatasetItem& item) {
    switch (statusOf(item)) {
        case ItemStatus::Unusable:
        case ItemStatus::Flagged:
            return say(labelOf(kindOf(item.problems.front())));
        case ItemStatus::Unsure:
            return Tr::tr("Unsure draft");
        case ItemStatus::Drafted:
            return Tr::tr("Draft");
        case ItemStatus::Excluded:
            return say(labelOf(ProblemKind::Excluded));
        case ItemStatus::HeldOut:
            return Tr::tr("Held out");
        case ItemStatus::Trimmed:
            return Tr::tr("Trimmed");
        case ItemStatus::Trains:
            return Tr::tr("Trains");
        case ItemStatus::Pending:
            break;
    }
    return {};
}

QString formatSampleRate(int rate) {
    return QString("%1 kHz").arg(rate / 1000.0);
}

QString formatHours(double seconds) {
    return seconds < 3600 ? formatDuration(seconds) : Tr::tr("%1 h").arg(seconds / 3600, 0, 'f', 2);
}

QString formatBucket(const Bucket& bucket) {
    const QString size = QString("%1 × %2").arg(bucket.width).arg(bucket.height);
    return bucket.frames == 1 ? size : size + QString(" × %1").arg(bucket.frames);
}

}  // namespace danlu
