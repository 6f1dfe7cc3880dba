#include <QProcess>

#include "base/installation.h"
#include "conformance/miniature.h"
#include "dataset/marks.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "runner/packing/portable.h"
#include "support/errors.h"
#include "support/speech.h"
#include "support/suite.h"
#include "weights/safetensors.h"

namespace danlu::test {

/// A pack is unpacked by the system's tar, and trains on as the job would have at home.
class PackTests : public QObject {
    Q_OBJECT

    static Json pack(const fs::path& job, const fs::path& archive, const QStringList& options = {}) {
        QProcess process;
        process.start((programFolder() / "danlu-cli").c_str(),
                      QStringList{"pack", job.c_str(), "--json", "--output", archive.c_str()} + options);
        process.waitForFinished(-1);
        return Json::parse(process.readAllStandardOutput().toStdString());
    }

    /// Returns the folder that holds job.toml.
    static fs::path unpack(const fs::path& archive, const fs::path& into) {
        makeFolder(into);
        if (QProcess::execute("tar", {"-xf", archive.c_str(), "-C", into.c_str()}) != 0) return {};
        return into / archive.stem();
    }

    static TensorMap trainOn(const fs::path& folder, int lastStep) {
        JobFile job = JobFile::read(folder / "job.toml");
        job.set("train.steps", lastStep);
        JobSetup setup = JobSetup::from(job);
        const PoolOptions pool = PoolOptions::forDevices(setup.devices, 1);
        JobChannel channel(folder, {}, {});
        runTraining(std::move(setup), pool, channel, {});
        return loadSafetensors(JobFolder(folder).checkpoint(lastStep).state());
    }

    static std::vector<std::string> namesIn(const std::vector<PortableFile>& files) {
        std::vector<std::string> names(files.size());
        std::ranges::transform(files, names.begin(), [](const PortableFile& file) { return file.name.string(); });
        std::ranges::sort(names);
        return names;
    }

    /// "file name: speaker: caption" of the items that train.
    static std::vector<std::string> itemsOf(const fs::path& job) {
        const DataSource source = readSources(JobFile::read(job)).front();
        std::vector<std::string> items;
        for (const DatasetItem& item : scanDataset(source.path, {}, Reading::of(source)).items) {
            if (item.usable && !item.marks.excluded && liesInside(item.path, job.parent_path()))
                items.push_back(item.path.filename().string() + ": " + item.speaker + ": " + item.caption);
        }
        return items;
    }

private Q_SLOTS:
    static void everyFamilyTrainsOnExactly_data() { addMiniatureRows(); }
    static void everyFamilyTrainsOnExactly() {
        SmallJob job;
        job.train(currentMiniature().describe(job.scratch()) +
                  Assignments{"train.steps=1", "train.batch=1", "parallel.devices=cpu:1", "train.schedule=constant",
                              "train.warmup_steps=0"});
        const Scratch there;
        QCOMPARE(pack(job.output() / "job.toml", there / "我的 job's.tar").value("step", 0), 1);
        const TensorMap atHome = trainOn(job.output(), 2);
        fs::remove_all(job.scratch().path());

        const fs::path folder = unpack(there / "我的 job's.tar", there / "far away");
        QVERIFY(readFile(folder / "job.toml").find("\"/") == std::string::npos);
        QCOMPARE(distance(trainOn(folder, 2), atHome), 0.0);
        QVERIFY(!nameIsTaken(job.scratch().path()));
    }

    static void onlyWhatTrainsLeavesTheComputer() {
        SmallJob job;
        job.scratch().write("data/passport.pdf", "private");
        job.scratch().write("data/a_wan.safetensors", "another trainer's cache");
        fs::copy(job.data() / "d.png", job.data() / "d-masklabel.png");
        const std::vector<MarkEdit> edits{{.path = job.data() / "b.mp4", .marks = {.excluded = true}}};
        std::ranges::for_each(changesFor(edits), &FileChange::apply);
        job.train({"train.steps=4"});
        job.scratch().write("out/labels.json", R"({"notes": "private"})");

        const PortableJob copy = makePortable(JobFile::read(job.output() / "job.toml"), {.carriesModel = false});
        const std::string data = "inputs/data/data/";
        QCOMPARE(namesIn(copy.inputs),
                 (std::vector{data + ".danlu-marks.json", data + "a.mp4", data + "a.txt", data + "c.mp4",
                              data + "c.txt", data + "d-masklabel.png", data + "d.png", data + "d.txt"}));
        QCOMPARE(
            namesIn(copy.progress),
            (std::vector<std::string>{".automatic.json", "checkpoints/step-4/adapter.safetensors",
                                      "checkpoints/step-4/checkpoint.json", "checkpoints/step-4/state.safetensors"}));
        QCOMPARE(copy.notes.at(0).code, "pack_excluded");
        QCOMPARE(copy.notes.at(1).code, "pack_model_left");
    }

    static void listsStillFindTheirFiles_data() {
        QTest::addColumn<QString>("path");
        QTest::addColumn<QStringList>("files");
        QTest::addColumn<QStringList>("items");
        const QStringList clips{"a.mp4: : one", "b.mp4: : two"};
        QTest::newRow("whole paths") << "lists/m.csv"
                                     << QStringList{"lists/m.csv", "video,prompt\n@/data/a.mp4,one\n@/data/b.mp4,two\n"}
                                     << clips;
        QTest::newRow("a folder above") << "lists"
                                        << QStringList{"lists/metadata.csv",
                                                       "video,prompt\n../data/a.mp4,one\n../data/b.mp4,two\n"}
                                        << clips;
        QTest::newRow("musubi") << "set.toml"
                                << QStringList{"set.toml", "[[datasets]]\nvideo_jsonl_file = '@/rows/v.jsonl'\n",
                                               "rows/v.jsonl", R"({"video_path": "@/data/a.mp4", "caption": "one"})"}
                                << clips.first(1);
        QTest::newRow("paired lists") << "lists"
                                      << QStringList{"lists/videos.txt", "@/data/a.mp4\n@/data/b.mp4\n",
                                                     "lists/prompt.txt", "one\ntwo\n"}
                                      << clips;
        QTest::newRow("kaldi") << "kaldi" << QStringList{"kaldi/wav.scp", "u @/ann/data/wavs/1.wav\n",
                                                         "kaldi/text",    "u Hello there.\n",
                                                         "kaldi/utt2spk", "u bo\n"}
                               << QStringList{"1.wav: bo: Hello there."};
        QTest::newRow("a speaker named far above")
            << "ann/data/wavs" << QStringList{"ann/data/wavs/1.txt", "Hello there."}
            << QStringList{"1.wav: ann: Hello there."};
        QTest::newRow("subtitles") << "ann"
                                   << QStringList{"ann/data/wavs/1.srt",
                                                  "1\n00:00:00,000 --> 00:00:02,000\nHello there.\n"}
                                   << QStringList{"1.wav: ann: Hello there."};
    }
    static void listsStillFindTheirFiles() {
        QFETCH(const QString, path);
        QFETCH(QStringList, files);
        QFETCH(const QStringList, items);
        SmallJob job;
        Speech().say(2.5).write(job.scratch() / "ann/data/wavs/1.wav");
        for (int index = 0; index < files.size(); index += 2)
            job.scratch().write(files[index].toStdString(),
                                files[index + 1].replace("@", job.scratch().path().c_str()).toStdString());
        std::vector<std::string> expected;
        for (const QString& item : items) expected.push_back(item.toStdString());

        // The originals stay, and must not be the ones that are read. A pack of a pack holds as well.
        const Scratch there;
        pack(job.file(), there / "first.tar", {"--without-model", "--set", "data.path=" + path});
        const fs::path first = unpack(there / "first.tar", there / "one") / "job.toml";
        QCOMPARE(itemsOf(first), expected);
        pack(first, there / "second.tar", {"--without-model"});
        QCOMPARE(itemsOf(unpack(there / "second.tar", there / "two") / "job.toml"), expected);
    }

    static void looseFilesAndFurtherSourcesComeAlong() {
        SmallJob job;
        job.train({"train.steps=1"});
        const fs::path model = goldenFile("wan/model");
        fs::copy(job.data(), job.scratch() / "more", fs::copy_options::recursive);
        makeFolder(job.scratch() / "masks");
        fs::copy(model, job.scratch() / "parts", fs::copy_options::recursive);
        job.scratch().write("parts/unused/other.safetensors", "another model");
        job.scratch().write(
            "next.toml", job.settings({"output=next", "train.initial_lora=out/checkpoints/step-1", "model.path=parts",
                                       "model.components.vae=" + (model / "vae").string(), "parallel.devices=2,3",
                                       "data.sources=[{path = 'more', mask_folder = 'masks', repeats = 2}]"})
                             .toToml());
        const Scratch there;
        const Json report = pack(job.scratch() / "next.toml", there / "next.tar");
        QVERIFY(report.at("notes").at(0).at("code") == "pack_devices_forgotten");
        fs::remove_all(job.scratch().path());

        const fs::path folder = unpack(there / "next.tar", there.path());
        QVERIFY(readFile(folder / "job.toml").find("\"/") == std::string::npos);
        for (const fs::path& name : visibleFilesIn(folder))
            QVERIFY2(name.filename() != "other.safetensors" && name.filename() != "state.safetensors", name.c_str());
        QVERIFY(!trainOn(folder, 1).empty());
    }

    static void namesThatAreNotUnicodeSurviveTheList() {
        const SmallJob job;
        const std::string inGbk = "\xB9\xB7";
        fs::rename(job.data() / "d.png", job.data() / (inGbk + ".png"));
        fs::rename(job.data() / "d.txt", job.data() / (inGbk + ".txt"));
        const auto copy = Json::parse(toLine(makePortable(job.settings(), {.carriesModel = false}))).get<PortableJob>();
        QCOMPARE(copy.inputs.back().source, job.data() / (inGbk + ".txt"));
        QCOMPARE(copy.inputs.back().name, "inputs/data/data/" + inGbk + ".txt");
    }

    static void aSingleFileKeepsItsConfigWhenItsTransformerIsReplaced() {
        SmallJob job;
        const fs::path model = goldenFile("wan/model");
        TensorMap weights;
        for (const fs::path& shard : fs::directory_iterator(model / "transformer")) {
            if (shard.extension() == ".safetensors") weights.merge(loadSafetensors(shard));
        }
        job.scratch().write("single/config.json", readFile(model / "transformer/config.json"));
        makeFolder(job.scratch() / "tuned");
        Assignments settings{"model.path=single/wan.safetensors", "model.components.transformer=tuned/wan.safetensors",
                             "train.steps=1"};
        for (const char* folder : {"single", "tuned"})
            saveSafetensors(job.scratch() / folder / "wan.safetensors", weights);
        for (const char* key : {"vae", "text_encoder", "tokenizer"})
            settings.push_back(c10::str("model.components.", key, "=", (model / key).string()));
        job.train(settings);

        const Scratch there;
        QCOMPARE(pack(job.output() / "job.toml", there / "job.tar").value("step", 0), 1);
        const TensorMap atHome = trainOn(job.output(), 2);
        fs::remove_all(job.scratch().path());
        QCOMPARE(distance(trainOn(unpack(there / "job.tar", there / "far"), 2), atHome), 0.0);
    }

    static void aReleasedModelGoesByItsName() {
        const SmallJob job;
        const PortableJob copy = makePortable(job.settings({"model.path=Tongyi-MAI/Z-Image-Turbo"}));
        QCOMPARE(copy.downloads.size(), 2U);
        QCOMPARE(copy.downloads[0].name, "Tongyi-MAI/Z-Image-Turbo");
        QCOMPARE(copy.downloads[1].name, "ostris/zimage_turbo_training_adapter");
        QVERIFY(copy.jobFile.find("path = \"Tongyi-MAI/Z-Image-Turbo\"") != std::string::npos);
    }

    static void nothingIsReplacedOrChanged() {
        SmallJob job;
        job.train({"train.steps=4"});
        job.scratch().write("out/checkpoints/step-4/state.safetensors", "cut off");
        const fs::path archive = job.scratch().write("taken.tar", "mine");
        QVERIFY(pack(job.file(), archive).at("error").at("code") == "pack_output_exists");
        QCOMPARE(readFile(archive), "mine");
        QVERIFY(pack(job.file(), job.scratch() / "new.zip").at("error").at("code") == "pack_output_not_tar");
        QCOMPARE(pack(job.file(), job.scratch() / "new.tar").value("step", 0), 2);
        QCOMPARE(readFile(job.output() / "checkpoints/step-4/state.safetensors"), "cut off");
        QCOMPARE(refusal([&] { makePortable(job.settings({"data.path=absent"})); }).code, "dataset_missing");
    }
};

const Suite<PackTests> kPackSuite;

}  // namespace danlu::test

#include "pack_test.moc"
