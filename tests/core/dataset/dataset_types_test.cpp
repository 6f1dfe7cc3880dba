#include <QFloat16>  // QCOMPARE asks whether a Json converts to it.
#include <QTest>

#include "dataset/item_name.h"
#include "dataset/types/dataset_type.h"
#include "helpers/clips.h"
#include "job/job_file.h"
#include "support/scratch.h"
#include "support/speech.h"
#include "support/suite.h"

namespace danlu::test {

/// The tracks of items, and the choice of what handles them.
class DatasetTypesTests : public QObject {
    Q_OBJECT

    static std::string tracksOf(const DatasetItem& item) {
        return std::string(item.picture ? "picture " : "") + (item.sound ? "sound " : "") + (item.text ? "text " : "");
    }

private Q_SLOTS:
    void aScanGivesEachItemTheTrackThatItsFileHolds() {
        Scratch folder;
        folder.write("clips/a.txt", "a");
        makeNumberedClip(folder / "clips/a.mp4", 24, 16);
        folder.write("clips/b.mp4", "not a clip");
        const Dataset clips = scanDataset(folder / "clips");
        QCOMPARE(clips.medium(), Medium::Video);
        QCOMPARE(tracksOf(clips.items.at(0)), "picture ");
        QCOMPARE(clips.items.at(0).seconds(), 1.5);
        QCOMPARE(tracksOf(clips.items.at(1)), "");

        Speech(22'050).say(2).write(folder / "voice/a.wav");
        folder.write("voice/a.txt", "a");
        const Dataset voice = scanDataset(folder / "voice");
        QCOMPARE(voice.medium(), Medium::Voice);
        QCOMPARE(tracksOf(voice.items.at(0)), "sound ");
        QCOMPARE(voice.items.at(0).sound.value().sampleRate, 22'050);
        QCOMPARE(voice.items.at(0).seconds(), 2.0);

        const Dataset texts = scanDataset(folder.write("texts.jsonl", "{\"text\": \"丹炉 one\"}\n{\"text\": \"\"}\n"));
        QCOMPARE(texts.medium(), Medium::Text);
        QCOMPARE(tracksOf(texts.items.at(0)), "text ");
        QCOMPARE(texts.items.at(0).text.value().characters(), 6);
        QCOMPARE(tracksOf(texts.items.at(1)), "");
    }

    void aClipThatHasSoundTooIsStillCutAndCountedAsAClip() {
        Dataset dataset;
        dataset.items = {{.path = "a.mp4",
                          .caption = "a",
                          .usable = true,
                          .picture = PictureTrack{.width = 832, .height = 480, .frames = 32, .seconds = 2},
                          .sound = SoundTrack{.sampleRate = 48'000, .channels = 2, .seconds = 2.25}}};
        applyTarget(dataset, Target::from(JobFile(), {}, {Medium::Video}));
        const DatasetSummary summary = DatasetSummary::of(dataset);
        // Of its 32 pictures, 4 × 7 + 1 make a length that the model takes.
        QVERIFY(summary.buckets == (std::map<Bucket, int>{{{29, 480, 832}, 1}}));
        QVERIFY(summary.speakers.empty());
        QCOMPARE(labelOf(dataset.items.front()), "a.mp4");
        QCOMPARE(dataset.items.front().seconds(), 2);
    }

    void aSegmentKeepsItsNameUnderAJob() {
        Scratch folder;
        Speech().say(5).write(folder / "a.wav");
        Dataset dataset = scanDataset(
            folder.write("a.jsonl", R"({"audio_filepath": "a.wav", "text": "a", "offset": 1, "duration": 2})"));
        QCOMPARE(partOf(dataset.items.at(0)), "@1000+2000");
        QVERIFY(dataset.items.at(0).usage.windows.empty());
        applyTarget(dataset, Target::from(JobFile(), {}, {Medium::Voice}));
        QCOMPARE(partOf(dataset.items.at(0)), "@1000+2000");
        // Its 100 frames round up to a multiple of 16.
        QCOMPARE(dataset.items.at(0).usage.windows.at(0).bucket.cost(), 112);
    }

    void eachMediumHasATypeOfItsOwn() {
        for (const Medium medium : kAllMedia) QCOMPARE(mediumOf(datasetTypeOf(medium)), medium);
    }

    void theGeometryInJsonNamesTheMedium() {
        const Json written =
            Json::parse(R"({"side_multiple": 8, "frame_stride": 2, "trims_sides": true, "shortest_clip": 5,
                            "fps_with_sound": 24, "medium": "voice"})");
        const auto input = written.get<ModelInput>();
        QCOMPARE(input.medium, Medium::Voice);
        QCOMPARE(input.geometry.sideMultiple, 8);
        QVERIFY(Json(input) == written);
    }

    /// One that the table of kinds leaves out would be shown as a fault of the file.
    void everyMessageAboutARowOrABucketHasItsKind() {
        int checked = 0;
        for (const std::string& code : messageCodes()) {
            if (!code.starts_with("row_") && !code.starts_with("no_bucket_")) continue;
            QVERIFY2(kindOf(Message{code}) != ProblemKind::File, code.c_str());
            ++checked;
        }
        QVERIFY(checked > 0);
        QCOMPARE(kindOf(Message{"text_encoding_unknown"}), ProblemKind::Encoding);
        QCOMPARE(kindOf(Message{"media_damaged"}), ProblemKind::File);
    }
};

const Suite<DatasetTypesTests> kDatasetTypesSuite;

}  // namespace danlu::test

#include "dataset_types_test.moc"
