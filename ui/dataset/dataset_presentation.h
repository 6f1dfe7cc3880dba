#pragma once

#include <QImage>
#include <QString>
#include <functional>
#include <optional>
#include <vector>

#include "app/dataset/dataset_rows.h"
#include "protocol/drafting.h"

class QPainter;

// What the dataset browser must be told about a medium. Each one's is in ui/media.

namespace danlu {

class ItemView;
class SoundDevice;

/// What the browser says while it has no dataset.
struct Invitation {
    QString icon;
    QString title;
    QString hint;
    bool offersStarter = false;
};

struct TableStyle {
    struct Column {
        DatasetRows::Column id;
        int width = 0;
    };

    std::vector<Column> columns;
    QString captionTitle;
    /// Whether the spare width goes to the caption, rather than to the last column.
    bool widensCaption = false;
};

struct TileStyle {
    int narrowest = 0;
    std::function<int(int tileWidth)> pictureHeight;
    /// It stands in for a thumbnail that has not arrived, or cannot be made.
    QString icon;
    bool showsDuration = false;
    std::function<QImage(Thumbnails& thumbnails, const DatasetItem& item)> thumbnail;
    std::function<void(QPainter& painter, const QRect& area, const QImage& thumbnail, const DatasetItem& item)> draw;
};

/// Items that belong together, such as those of one bucket. It is an entry of the filter, and may be a bar of a chart.
struct ItemGroup {
    QString name;
    int count = 0;
    DatasetRows::Filter filter;
};

struct ChartStyle {
    struct Bar {
        QString label;
        double length = 0;
        ItemGroup group;
    };

    /// These describe the chart that stands beside the one of durations. Its bars come longest first.
    const char* objectName = "";
    QString title;
    QString hint;
    std::function<std::vector<Bar>(const DatasetSummary& summary)> bars;
    std::function<QString(double length)> formatLength;

    /// The chart of durations has no bar for what the medium cannot hold.
    bool hasDurations = true;
    bool hasStills = false;
    std::optional<double> longestSeconds;
};

struct CaptionWording {
    /// The action that moves to the editor, and the button that opens find and replace.
    QString edit;
    QString tools;
    bool offersTriggerWord = false;
};

/// The steps of "Prepare this dataset". A step without words is not offered.
struct PreparingStyle {
    DraftKind kind = DraftKind::Caption;
    QString split;
    QString check;
    QString draft;
    /// How to choose among the models.
    QString modelHint;
    bool offersMotion = false;
    /// It is offered only where a clip has sound.
    QString spokenWords;
};

struct DatasetPresentation {
    Invitation invitation;
    /// The line below the dataset's name.
    std::function<QString(const DatasetSummary& summary, const DataSource& source)> describe;
    std::function<ItemView*(DatasetModel& dataset, SoundDevice& sound)> makePanel;
    QString searchHint;
    TableStyle table;
    /// A medium without these has only the table.
    std::optional<TileStyle> tiles;
    std::optional<ChartStyle> charts;
    /// It is absent where the items' words cannot be edited.
    std::optional<CaptionWording> captions;
    std::optional<PreparingStyle> preparing;
};

}  // namespace danlu
