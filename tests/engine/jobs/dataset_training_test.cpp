#include <QProcess>

#include "base/installation.h"
#include "dataset/cache_folders.h"
#include "dataset/marks.h"
#include "dataset/media/video_writer.h"
#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "helpers/typed_model.h"
#include "prepare/encoding_cache.h"
#include "prepare/schedule.h"
#include "support/errors.h"
#include "support/suite.h"
#include "tasks/video/video_generator.h"

namespace danlu::test {

/// From a dataset to the samples of a job, its cache and its report.
class DatasetTrainingTests : public QObject {
    Q_OBJECT

    using Words = std::vector<std::string>;

    static SampleSet samplesOf(const SmallJob& job, const Words& settings) {
        const JobSetup setup = JobSetup::from(job.settings(settings));
        return collectSamples(setup.job, *setup.model);
    }

    static std::string namesOf(const std::vector<Sample>& samples) {
        std::string names;
        for (const Sample& sample : samples) names += sample.path.stem().string();
        return names;
    }

    static void mark(const SmallJob& job, const char* name, const Marks& marks) {
        EditHistory().perform(changesFor(std::vector<MarkEdit>{{job.data() / name, marks}}));
    }

    /// Trains a step as a new job, and tells the kinds of the cache files that this wrote.
    static std::string newlyEncoded(const SmallJob& job, Words settings = {}) {
        const fs::file_time_type longAgo = fs::file_time_type::clock::now() - std::chrono::hours(1);
        makeFolder(encodedFolder());
        for (const fs::directory_entry& entry : fs::directory_iterator(encodedFolder()))
            fs::last_write_time(entry, longAgo);
        fs::remove_all(job.output());
        settings.insert(settings.end(), {"train.steps=1", "train.batch=1", "parallel.devices=cpu:1"});
        job.train(settings);
        std::string kinds;
        for (const fs::directory_entry& entry : fs::directory_iterator(encodedFolder())) {
            if (entry.last_write_time() > longAgo + std::chrono::minutes(1))
                kinds += entry.path().filename().string()[0];
        }
        std::ranges::sort(kinds);
        return kinds;
    }

    /// The lines that danlu-cli prints under --json.
    static std::vector<Json> cli(const QStringList& arguments, const QByteArray& input = {}) {
        QProcess process;
        process.start(QString::fromStdString(programFolder() / "danlu-cli"), arguments + QStringList{"--json"});
        process.write(input);
        process.closeWriteChannel();
        process.waitForFinished(-1);
        std::vector<Json> lines;
        while (process.canReadLine()) lines.push_back(Json::parse(process.readLine().toStdString()));
        return lines;
    }

private Q_SLOTS:
    static void eachSourceHasItsOwnSizeLengthAndRepeats() {
        SmallJob job;
        job.scratch().write("stills/d.txt", "a still");
        fs::rename(job.data() / "d.png", job.scratch() / "stills/d.png");
        const SampleSet set =
            samplesOf(job, {"data.frames=5", R"(data.sources=[{path="stills", width=64, height=64, repeats=4}])"});
        QCOMPARE(namesOf(set.training), "abcd");
        QVERIFY(set.training.front().bucket == (Bucket{5, 32, 32}));
        QVERIFY(set.training.back().bucket == (Bucket{1, 64, 64}));
        QCOMPARE(set.epochLength(), 7);
    }

    static void marksDecideWhatTrainsAndWhatValidates() {
        const SmallJob job;
        mark(job, "a.mp4", {.excluded = true});
        mark(job, "b.mp4", {.heldOut = true});
        const SampleSet set = samplesOf(job, {"data.frames=1", "data.windows=2", "validation.samples=1"});
        QCOMPARE(namesOf(set.training), "ccd");
        QCOMPARE(namesOf(set.validation), "bb");
        QCOMPARE(set.warnings.size(), 1);
        QCOMPARE(set.warnings.front().code, "items_excluded");

        job.train({"train.steps=1", "validation.every=1"});
        QVERIFY(!job.events("validation").empty());
        for (const char* name : {"c.mp4", "d.png"}) mark(job, name, {.heldOut = true});
        QCOMPARE(refusal([&] { samplesOf(job, {}); }).code, "held_out_takes_all");
    }

    static void aTrimmedClipTrainsOnTheFramesOfItsRange() {
        const SmallJob job;
        mark(job, "a.mp4", {.fromSeconds = 0.25});
        const JobSetup setup = JobSetup::from(job.settings({"parallel.devices=cpu:1"}));
        std::vector samples{collectSamples(setup.job, *setup.model).training.front()};
        RankPool pool(PoolOptions::forDevices(setup.devices, 1));
        EncodingCache(encodedFolder(), at::kFloat)
            .addMedia(pool, encodingsOf(videoModel(*setup.model)).get().clips, samples, [](auto, auto) {});

        Frames tail = decodeFrames(job.data() / "a.mp4", {9, 32, 32}, 16);
        tail.count = 5;
        tail.rgb_THWC.erase(tail.rgb_THWC.begin(), tail.rgb_THWC.begin() + 4 * 32 * 32 * 3);
        VERIFY_AT_MOST(distance(EncodingCache::media(samples.at(0)),
                                videoModel(*setup.model).encodeMedia(tail, {at::kCPU, at::kFloat})),
                       1e-5);
    }

    static void onlyWhatChangedIsEncodedAgain() {
        clearCache();
        SmallJob job;
        const Words plain{"train.caption_dropout=0"};
        QCOMPARE(newlyEncoded(job, plain), "mmmmtttt");
        QCOMPARE(newlyEncoded(SmallJob(), plain), "");
        job.scratch().write("data/b.txt", "a blue square");
        QCOMPARE(newlyEncoded(job, plain), "t");
        writeVideo(job.data() / "a.mp4", toFrames(Random(9).uniform({3, 9, 32, 32}, 1), 16));
        QCOMPARE(newlyEncoded(job, plain), "m");
        // The image stays as it was.
        QCOMPARE(newlyEncoded(job, {plain[0], "data.frames=5"}), "mmm");
        QCOMPARE(newlyEncoded(job, {plain[0], "data.frames=5", "data.trim_start=0.25"}), "mmm");
        for (const fs::directory_entry& entry : fs::directory_iterator(encodedFolder())) {
            if (entry.path().filename().string().starts_with("text")) fs::resize_file(entry, entry.file_size() - 1);
        }
        QCOMPARE(newlyEncoded(job, plain), "tttt");
        for (const fs::path& entry : cachedFiles()) {
            std::string bytes = readFile(entry);
            bytes[bytes.size() - 40] ^= 1;
            writeFileAtomically(entry, bytes);
        }
        QCOMPARE(newlyEncoded(job, plain), "mmmmtttt");
    }

    static void aClipThatVanishesWithTheCacheCostsOnlyItself() {
        SmallJob job;
        Words seen;
        job.listener = [&](const Json& event) {
            if (event["event"] == "warning" || event["event"] == "finished")
                seen.push_back(event.value("code", "finished"));
            if (event["event"] != "step" || event["step"] != 1) return;
            fs::remove(job.data() / "a.mp4");
            clearCache();
        };
        job.train({"train.steps=3", "parallel.devices=cpu:1"});
        QCOMPARE(seen, (Words{"sample_left_out", "finished"}));
    }

    static void aCopyOfAHeldOutClipDoesNotTrain() {
        SmallJob job;
        job.scratch().write("data/e.mp4", readFile(job.data() / "a.mp4"));
        job.scratch().write("data/e.txt", "another caption");
        mark(job, "a.mp4", {.heldOut = true});
        const SampleSet set = samplesOf(job, {});
        QCOMPARE(namesOf(set.training), "bcd");
        QCOMPARE(set.warnings.back().code, "copy_of_held_out");
    }

    static void clipsWithoutCaptionsTrainUnderTheDefaultOne() {
        const SmallJob job;
        fs::remove(job.data() / "a.txt");
        QCOMPARE(samplesOf(job, {"data.caption=ohwx"}).training.front().caption, "ohwx");
        QCOMPARE(namesOf(samplesOf(job, {"data.caption="}).training), "abcd");
    }

    static void threeItemsOnFourRanksAllTrainAsOnOne() {
        const SmallJob four;
        const SmallJob one;
        for (const SmallJob* job : {&four, &one}) mark(*job, "a.mp4", {.excluded = true});
        const SampleSet set = samplesOf(four, {});
        SampleSchedule schedule(set, {.batch = 3}, 42);
        for (int step = 1; step <= 2; ++step) {
            std::vector<Sample> drawn;
            for (const Draw& draw : schedule.batch(step)) drawn.push_back(*draw.sample);
            std::ranges::sort(drawn, {}, &Sample::path);
            QCOMPARE(namesOf(drawn), "bcd");
        }
        four.train({"train.steps=2", "parallel.devices=cpu:4", "parallel.sequence=1"});
        one.train({"train.steps=2", "parallel.devices=cpu:1"});
        VERIFY_AT_MOST(distance(four.state(2), one.state(2)), 1e-4);
    }

    static void problemsAreListedBeforeTheFirstStepAndTheRestTrains() {
        SmallJob job;
        job.scratch().write("data/a.txt", QString("red ").repeated(600).toStdString());
        fs::resize_file(job.data() / "b.mp4", 100);
        Words order;
        job.listener = [&](const Json& event) {
            if (event["event"] == "warning" || event["event"] == "step") order.push_back(event.value("code", "step"));
        };
        job.train({"train.steps=1"});
        QCOMPARE(order, (Words{"caption_past_limit", "sample_left_out", "step"}));
    }

    static void theCommandLineCountsTokensAndClearsTheCache() {
        SmallJob job;
        // One token a word in the starter's vocabulary, and one for the end.
        job.scratch().write("data/a.txt", QString("red ").repeated(600).toStdString());
        const Json report = cli({"dataset", job.data().c_str(), "--model", "starter", "--set", "data.frames=5"}).at(0);
        QCOMPARE(report["items"][0]["tokens"], Json(601));
        QCOMPARE(report["items"][0]["token_limit"], Json(512));
        QCOMPARE(report["problems"], Json({{"long_caption", 1}}));
        QCOMPARE(report["target"], Json({{"width", 32}, {"height", 32}, {"frames", 5}, {"fps", 16}}));

        const std::vector<Json> answers = cli({"count-tokens", "starter"}, "[\"red red\", \"\"]\n7\n");
        QCOMPARE(answers.at(0)["limit"], Json(512));
        QCOMPARE(answers.at(1)["tokens"], Json({3, 1}));
        QCOMPARE(answers.at(2)["error"]["code"], Json("captions_expected"));

        const std::int64_t bytes = cacheBytes();
        QVERIFY(bytes > 0);
        QCOMPARE(cli({"cache", "--clear"}).at(0)["freed_bytes"], Json(bytes));
        QCOMPARE(cacheBytes(), 0);
    }
};

const Suite<DatasetTrainingTests> kDatasetTrainingSuite;

}  // namespace danlu::test

#include "dataset_training_test.moc"
