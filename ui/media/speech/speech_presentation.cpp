#include <QPainter>
#include <algorithm>

#include "app/playback/sound_images.h"
#include "app/preferences/language.h"
#include "dataset/sound/sound.h"
#include "ui/media/framed_view.h"
#include "ui/media/presentation.h"
#include "ui/media/speech/recording_panel.h"
#include "ui/widgets/sound_player.h"

namespace danlu {
namespace {

class SoundView : public FramedView {
public:
    SoundView(const char* name, SoundPlayer* player) : FramedView(name, player), m_player(player) {}

protected:
    void load(const fs::path& file) override { m_player->setSound(file); }

private:
    SoundPlayer* m_player;
};

PreviewView* makeSoundView(const char* name, SoundDevice& sound) {
    return new SoundView(name, new SoundPlayer("sound", sound, SoundPlayer::View::Spectrogram));
}

std::vector<ChartStyle::Bar> speakerBars(const DatasetSummary& summary) {
    std::vector<std::pair<std::string, SpeakerTotal>> speakers(summary.speakers.begin(), summary.speakers.end());
    std::ranges::sort(speakers, [](const auto& a, const auto& b) {
        return std::tie(b.second.seconds, a.first) < std::tie(a.second.seconds, b.first);
    });
    std::vector<ChartStyle::Bar> bars;
    for (const auto& [speaker, total] : speakers) {
        const auto isTheirs = [wanted = speaker](const DatasetItem& item) { return item.speaker == wanted; };
        const QString name = QString::fromStdString(speaker);
        bars.push_back({name, total.seconds, {Tr::tr("Speaker: %1").arg(name), total.listed, isTheirs}});
    }
    return bars;
}

QString describeSpeakers(const DatasetSummary& summary, const DataSource& /*source*/) {
    constexpr int kMostNamed = 8;
    QStringList parts;
    for (const ChartStyle::Bar& speaker : speakerBars(summary)) {
        if (parts.size() < kMostNamed) parts << Tr::tr("%1: %2").arg(speaker.label, formatHours(speaker.length));
    }
    if (parts.size() > 1)
        parts.prepend(Tr::tr("%1 from %2 speakers").arg(formatHours(summary.seconds)).arg(summary.speakers.size()));
    return parts.isEmpty() ? QString() : Tr::tr("Time that trains: %1").arg(parts.join(" · "));
}

void drawWaveformTile(QPainter& painter, const QRect& area, const QImage& mask, const DatasetItem& item) {
    const Theme& colors = theme();
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.drawImage(area.adjusted(space::kTiny, space::kTiny, -space::kTiny, -space::kTiny),
                      tinted(mask, item.usable ? colors.wash(colors.accent, 0.75F) : colors.wash(colors.text, 0.35F)));
}

DatasetPresentation recordingsInBrowser() {
    using enum DatasetRows::Column;
    return {.invitation = {.icon = "sound",
                           .title = Tr::tr("Drop a recording, or a folder of them, here"),
                           .hint = Tr::tr(
                               "Danlu can cut them into sentences and transcribe them. It also reads .txt files, "
                               "subtitles, and Kaldi, LJSpeech or GPT-SoVITS lists. Your files are never changed.")},
            .describe = describeSpeakers,
            .makePanel = [](DatasetModel& dataset, SoundDevice& sound) { return new RecordingPanel(dataset, sound); },
            .searchHint = Tr::tr("Search names and transcripts"),
            .table = {.columns = {{Name, 132},
                                  {Status, 144},
                                  {Caption, 200},
                                  {Duration, 80},
                                  {Speaker, 88},
                                  {Rate, 104},
                                  {Confidence, 96}},
                      .captionTitle = Tr::tr("Transcript"),
                      .widensCaption = true},
            .tiles = TileStyle{.narrowest = 200,
                               .pictureHeight = [](int /*tileWidth*/) { return 72; },
                               .icon = "sound",
                               .showsDuration = true,
                               .thumbnail = &Thumbnails::waveformOf,
                               .draw = drawWaveformTile},
            .charts = ChartStyle{.objectName = "speaker-chart",
                                 .title = Tr::tr("Speakers"),
                                 .hint = Tr::tr("Time that trains"),
                                 .bars = speakerBars,
                                 .formatLength = formatHours,
                                 .longestSeconds = kLongestRecordingSeconds},
            // A transcript must hold only what is said, so it gets no trigger word.
            .captions = CaptionWording{.edit = Tr::tr("Edit the transcript"), .tools = Tr::tr("Transcripts...")},
            .preparing = PreparingStyle{
                .kind = DraftKind::Transcript,
                .split = Tr::tr("Cut long recordings into parts"),
                .draft = Tr::tr("Write the missing transcripts"),
                .modelHint = Tr::tr("Larger models get more words right, above all in Chinese. With a model, long "
                                    "recordings are cut at their sentences, and without one at their pauses.")}};
}

void loadSpectrogramCell(Background& background, const ClipFile& file, QSize size,
                         std::function<void(const PreviewCell&)> receive) {
    loadSpectrogram(background, file.path, size,
                    [receive = std::move(receive)](const Clip& clip) { receive({.clip = clip}); });
}

}  // namespace

MediumPresentation speechPresentation() {
    return {.name = Tr::tr("Speech"),
            .dataset = recordingsInBrowser(),
            .wizard = {.aboutOwnModel = Tr::tr("A voice model's folder, or the export of an earlier job."),
                       .essentialKeys = {"data.speaker", "train.part", "train.method", "train.lora_rank",
                                         "train.learning_rate", "train.batch", "train.epochs", "train.steps",
                                         "preview.prompts"},
                       .misfitAdvice = Tr::tr("This job does not fit. Try a LoRA, or more devices."),
                       .itemsName = Tr::tr("Recordings")},
            .previews = {.icon = "sound",
                         .makeView = makeSoundView,
                         .loadCell = loadSpectrogramCell,
                         .hasReference = true,
                         .gridHint = Tr::tr("All previews start from the same seed. Choose one to bring it up below.")},
            .results = {.mayHaveAccuracy = true, .hasStrength = false, .speaks = true}};
}

}  // namespace danlu
