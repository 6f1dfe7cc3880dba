#include <algorithm>
#include <cmath>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/media/presentation.h"
#include "ui/media/video/clip_panel.h"
#include "ui/widgets/clip_player.h"

namespace danlu {
namespace {

/// Empty for a model without sound.
QString countWithSound(const DatasetSummary& summary) {
    if (!summary.describeSound()) return {};
    if (summary.pictureOnly == 0) return Tr::tr("%1 with sound").arg(summary.withSound);
    return Tr::tr("%1 with sound, %2 picture only").arg(summary.withSound).arg(summary.pictureOnly);
}

QString describeTrainedSize(const DatasetSummary& summary, const DataSource& source) {
    if (!source.bucketRules.empty()) return Tr::tr("Shown for the job's bucket table");
    const bool hasOnlyStills =
        source.frames > 1 && !summary.buckets.empty() &&
        std::ranges::all_of(summary.buckets, [](const auto& each) { return each.first.frames == 1; });
    if (hasOnlyStills && source.stills.width > 0)
        return Tr::tr("Trains at up to %1 × %2").arg(source.stills.width).arg(source.stills.height);
    const QString size =
        formatClipSize(QString::number(source.width), QString::number(source.height), QString::number(source.frames));
    return Tr::tr("Trains at up to %1, at %2 fps").arg(size).arg(source.fps);
}

QString describeTarget(const DatasetSummary& summary, const DataSource& source) {
    const QString size = describeTrainedSize(summary, source);
    // The line has room for one of the two counts.
    if (summary.pictureOnly > 0) return size + " · " + Tr::tr("%1 picture only").arg(summary.pictureOnly);
    return summary.withSound > 0 ? size + " · " + countWithSound(summary) : size;
}

std::vector<ChartStyle::Bar> bucketBars(const DatasetSummary& summary) {
    std::vector<std::pair<Bucket, int>> buckets(summary.buckets.begin(), summary.buckets.end());
    std::ranges::sort(buckets, std::greater(), [](const auto& entry) { return std::pair(entry.second, entry.first); });
    std::vector<ChartStyle::Bar> bars;
    for (const auto& [bucket, samples] : buckets) {
        const auto fallsIntoIt = [wanted = bucket](const DatasetItem& item) {
            return item.usable && std::ranges::count(item.usage.windows, wanted, &Window::bucket) > 0;
        };
        const QString name = formatBucket(bucket);
        bars.push_back({name, static_cast<double>(samples), {name, samples, fallsIntoIt}});
    }
    return bars;
}

DatasetPresentation clipsInBrowser() {
    using enum DatasetRows::Column;
    return {
        .invitation = {.icon = "folder",
                       .title = Tr::tr("Drop a video, or a folder of videos and pictures, here"),
                       .hint = Tr::tr(
                           "Danlu can split them into scenes and write captions. It also reads .txt files of the "
                           "same names, and other trainers' lists. Your files are never changed."),
                       .offersStarter = true},
        .describe = describeTarget,
        .makePanel = [](DatasetModel& dataset, SoundDevice& sound) { return new ClipPanel(dataset, sound); },
        .searchHint = Tr::tr("Search names and captions"),
        .table = {.columns = {{Name, 132},
                              {Status, 124},
                              {Caption, 200},
                              {TrainsAs, 124},
                              {Duration, 80},
                              {Size, 100},
                              {Tokens, 72}},
                  .captionTitle = Tr::tr("Caption")},
        .tiles = TileStyle{.narrowest = 150,
                           .pictureHeight = [](int tileWidth) { return tileWidth * 2 / 3; },
                           .icon = "film",
                           .thumbnail = &Thumbnails::of,
                           .draw = [](QPainter& painter, const QRect& area, const QImage& thumbnail,
                                      const DatasetItem&) { drawPicture(painter, area, thumbnail); }},
        .charts = ChartStyle{.objectName = "bucket-chart",
                             .title = Tr::tr("Buckets"),
                             .hint = Tr::tr("Samples by width × height × frames"),
                             .bars = bucketBars,
                             .formatLength = [](double samples) { return QString::number(std::llround(samples)); },
                             .hasStills = true},
        .captions =
            CaptionWording{
                .edit = Tr::tr("Edit the caption"), .tools = Tr::tr("Captions..."), .offersTriggerWord = true},
        .preparing = PreparingStyle{
            .kind = DraftKind::Caption,
            .split = Tr::tr("Split videos into their scenes"),
            .check = Tr::tr("Flag blurred, frozen, dark and nearly duplicate items"),
            .draft = Tr::tr("Write the missing captions"),
            .modelHint = Tr::tr("Qwen3-VL follows the goal, in English or Chinese. SmolVLM2 is small enough for a CPU, "
                                "and writes only plain English descriptions."),
            .offersMotion = true,
            .spokenWords = Tr::tr("Add what is said to the captions, for a model that makes sound")}};
}

Facts::List describeUsualClip(const SettingText& defaults) {
    return {{Tr::tr("Usual clip size"),
             formatClipSize(defaults("data.width"), defaults("data.height"), defaults("data.frames"))}};
}

/// What really trains: no sample is longer than its clip, or of a length that the model does not take.
Facts::List describeTrainedClips(const SettingText& job, const DatasetSummary& summary, bool hasMoreSources) {
    int samples = 0;
    int longest = 0;
    for (const auto& [bucket, count] : summary.buckets) {
        samples += count;
        longest = std::max(longest, bucket.frames);
    }
    const bool isAllShown = samples > 0 && !hasMoreSources;
    Facts::List facts{
        {Tr::tr("Clip size"), formatClipSize(job("data.width"), job("data.height"),
                                             isAllShown ? QString::number(longest) : job("data.frames"))}};
    if (isAllShown && samples != summary.usable) facts.prepend({Tr::tr("Samples"), QString::number(samples)});
    if (const QString sound = countWithSound(summary); !sound.isEmpty())
        facts.append({Tr::tr("Sound"), hasMoreSources ? Tr::tr("%1, in the first dataset").arg(sound) : sound});
    return facts;
}

void loadClipCell(Background& background, const ClipFile& file, QSize size,
                  std::function<void(const PreviewCell&)> receive) {
    constexpr int kMostFrames = 129;
    loadClip(background, file, std::max(size.width(), size.height()), kMostFrames,
             [receive = std::move(receive)](const Clip& clip) { receive({.clip = clip}); });
}

}  // namespace

MediumPresentation videoPresentation() {
    return {.name = Tr::tr("Video"),
            .dataset = clipsInBrowser(),
            .wizard = {.hasStarter = true,
                       .aboutOwnModel = Tr::tr("A folder from the makers or diffusers, or a ComfyUI file."),
                       .essentialKeys = {"data.width", "data.frames", "train.method", "train.lora_rank",
                                         "train.learning_rate", "train.batch", "train.epochs", "train.steps",
                                         "train.trigger_word", "preview.prompts"},
                       .misfitAdvice = Tr::tr("This job does not fit. Try fewer frames or a smaller size."),
                       .itemsName = Tr::tr("Clips and images"),
                       .describeModel = describeUsualClip,
                       .describeSamples = describeTrainedClips},
            .previews = {.icon = "film",
                         .makeView = [](const char* name, SoundDevice& sound) { return new ClipPlayer(name, sound); },
                         .loadCell = loadClipCell,
                         .hasThumbnails = true,
                         .playsInCells = true,
                         .hasPlayerBelowGrid = false,
                         .gridSelection = QAbstractItemView::NoSelection,
                         .gridHint = Tr::tr(
                             "All previews start from the same seed. Double-click one to open it in your player.")},
            .results = {.sendsAdaptersToComfy = true}};
}

}  // namespace danlu
