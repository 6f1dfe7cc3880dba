#include <fstream>

#include "hardware/cards.h"
#include "helpers/training_checks.h"
#include "helpers/voice_job.h"
#include "job/course/automatic.h"
#include "job/course/stars.h"
#include "protocol/stored_job.h"
#include "runner/course/forecast.h"
#include "runner/course/recipe.h"
#include "runner/exporting.h"
#include "runner/training/train_job.h"
#include "support/suite.h"

namespace danlu::test {

/// A job's length, what it keeps automatic, how its result is labelled, and a voice's two networks.
class JobCourseTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    static PlanReport forecastOf(const JobFile& file) {
        return forecastJob(JobSetup::from(file, JobSetup::Purpose::Planning));
    }

    static JobFile onTwoCards(const Settings& assignments) {
        JobFile file;
        file.fill({{"output", "/absent/fox"}, {"parallel.devices", "2x4090"}, {"parallel.host_memory", "128GiB"}});
        for (const std::string& assignment : assignments) file.assign(assignment);
        return file;
    }

    static Json metadataOf(const fs::path& file) {
        std::ifstream stream(file, std::ios::binary);
        stream.ignore(sizeof(std::uint64_t));
        Json header;
        stream >> header;
        return header.at("__metadata__");
    }

    static void leaveOpen(const SmallJob& job, const Settings& keys) {
        JobFile file = job.settings();
        for (const std::string& key : keys) file.erase(key);
        writeFileAtomically(job.file(), file.toToml());
    }

private Q_SLOTS:
    static void wan14BIsDoneByMorning_data() {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("goal");
        for (const char* model : {"Wan2.1-T2V-14B", "Wan2.2-T2V-A14B"}) {
            for (const char* goal : {"", "style", "subject", "motion"})
                QTest::addRow("%s %s", model, goal) << model << goal;
        }
    }

    /// Without a dataset, the plan is for 30 clips of the full size with the longest captions.
    static void wan14BIsDoneByMorning() {
        QFETCH(const QString, model);
        QFETCH(const QString, goal);
        JobFile file = onTwoCards({"model.path=Wan-AI/" + model.toStdString()});
        if (!goal.isEmpty()) file.set("goal", goal.toStdString());
        const PlanReport plan = forecastOf(file);
        const JobForecast& forecast = plan.forecast.value();
        qInfo() << forecast.steps << "steps," << forecast.time.total() / 3600 << "hours";
        VERIFY_AT_MOST(forecast.time.total(), 8 * 3600);
        QCOMPARE(forecast.items.training, 29);
        QCOMPARE(forecast.items.validation, 1);
        // No less than the 16 epochs of musubi-tuner's example.
        VERIFY_AT_MOST(16, forecast.epochs);
        QCOMPARE(forecast.time.training, static_cast<double>(forecast.steps) * plan.chosen.stepSeconds);
        QVERIFY(forecast.time.encoding > 0 && forecast.time.validation > 0 && forecast.time.exporting > 0);
        QVERIFY(forecast.saves >= 4 && forecast.used.at("train.save_every") == forecast.used.at("preview.every"));
        QCOMPARE(forecast.qualities.at(1).seconds, forecast.time.total());
        QVERIFY(forecast.qualities.at(0).steps < forecast.steps && forecast.qualities.at(2).steps > forecast.steps);
        QCOMPARE(forecast.results.size(), model.contains("A14B") ? 2U : 1U);
    }

    static void thePlanGivesTheValuesThatTakeEffect() {
        const PlanReport plan = forecastOf(onTwoCards(
            {"model.path=Wan-AI/Wan2.1-T2V-1.3B", "data.frames=50", "train.hours=2", "parallel.devices=1x24GiB"}));
        const JobForecast& forecast = plan.forecast.value();
        QCOMPARE(forecast.used.at("data.frames"), 49);
        QVERIFY(forecast.heldToTime && forecast.time.total() <= 7200 && forecast.time.total() > 6900);
        QCOMPARE(plan.speed.value().card, "RTX 4090");
        QCOMPARE(plan.summary.value().text(Language::English), "The model fits on the card.");
        for (const PlanOption& other : plan.alternatives) QCOMPARE(other.stage, plan.chosen.stage);
        for (const CardModel& card : knownCards())
            QCOMPARE(selectDevices(describedDevices(card, 2), {}).at(1).name, card.name);
    }

    static void whenRamIsShortWhatFitsIsOffered() {
        JobFile file = onTwoCards({"model.path=Wan-AI/Wan2.2-T2V-A14B", "parallel.devices=1x4090",
                                   "parallel.host_memory=24GiB", "goal=subject"});
        const PlanReport plan = forecastOf(file);
        QVERIFY(plan.chosen.lacksRam && plan.alternatives.empty());
        qInfo() << plan.advice.at(0).reason.text(Language::English).c_str();
        for (const auto& [key, value] : plan.advice.at(0).settings.items()) file.set(key, value);
        QVERIFY(forecastOf(file).chosen.fits);
    }

    static void stepsFollowTheItemsAndNotTheirWindows() {
        Job job;
        job.draws.batch = 2;
        const SampleSet clips{.training = std::vector(300, Sample{.bucket = {17, 64, 64}})};
        QCOMPARE(stepsForItems(16, 30, job, clips, ""), 240);
        QCOMPARE(stepsForItems(16, 3, job, clips, ""), 160);
        QCOMPARE(stepsForItems(16, 200, job, clips, "best"), 1600);
        QCOMPARE(stepsForItems(16, 30, job, {.training = {{.bucket = {1, 64, 64}}}}, ""), 750);
    }

    static void theTriggerWordReachesCaptionsPreviewsAndTheNamedResult() {
        SmallJob job;
        job.scratch().write("data/b.txt", "the Red_Fox jumps");
        job.scratch().write("data/c.txt", "red_foxes");
        fs::remove(job.data() / "d.txt");
        const Settings settings{"train.trigger_word=red_fox", "train.steps=2", "preview.every=2"};
        QCOMPARE(Json(JobSetup::from(job.settings(settings)).scan().captions()),
                 Json({"red_fox, a red circle a", "the Red_Fox jumps", "red_fox, red_foxes", "red_fox"}));
        job.train(settings);
        QCOMPARE(job.column("preview", "prompt").back(), "red_fox, a red circle a");
        QCOMPARE(job.column("finished", "named").back(), Json({"export/out.safetensors"}));
        QVERIFY(haveSameContents(job.output() / "export/out.safetensors", job.output() / "export/adapter.safetensors"));
        const Json metadata = metadataOf(job.output() / "export/out.safetensors");
        QCOMPARE(metadata, metadataOf(job.output() / "checkpoints/step-2/adapter.safetensors"));
        QCOMPARE(metadata.at("ss_steps"), "2");
        QCOMPARE(metadata.at("modelspec.title"), "out");
        QCOMPARE(metadata.at("ss_tag_frequency"), R"({"dataset":{"red_fox":1}})");
        for (const char* secret : {"circle", "jumps", "\"/"})
            QVERIFY(metadata.dump().find(secret) == std::string::npos);
    }

    static void theLongestNameStillGetsItsResult() {
        SmallJob job;
        std::string name;
        for (int count = 0; count < 85; ++count) name += "狐";
        trainJob(job.settings({"train.steps=1", "output=" + (job.scratch() / name).string()}), {}, {}, false);
        QVERIFY(fs::exists(job.scratch() / name / "export" / (name.substr(0, 198) + ".safetensors")));
    }

    static void aStarredCheckpointIsNeverPruned() {
        SmallJob job;
        job.train({"train.steps=2", "train.method=full"});
        setStarred(JobFolder(job.output()).checkpoint(2), true);
        job.train({"train.method=full", "train.keep_checkpoints=1"});
        QCOMPARE(Json(CheckpointStore(JobFolder(job.output())).steps()), Json({6, 2}));
    }

    static void whatWasAutomaticStaysSoAndAPausedJobCanChange() {
        SmallJob job;
        const JobFolder folder(job.output());
        const auto stored = [&] { return JobFile::read(folder.jobFile()); };
        job.train({"train.steps=2"});
        const Json asked = job.settings({"train.steps=2"}).values();
        QCOMPARE(askedValues(folder, stored().values()), asked);

        const Json changes{{"train.steps", 3}, {"train.learning_rate", 0.5}};
        storeJob(folder, changedJob(folder, changes));
        fs::copy_file(folder.jobFile(), job.file(), fs::copy_options::overwrite_existing);
        job.train();
        QCOMPARE(job.column("step", "learning_rate").back(), 0.5);
        Json changed = asked;
        changed.update(changes);
        QCOMPARE(askedValues(folder, stored().values()), changed);
        QCOMPARE(failureOf([&] { changedJob(folder, {{"train.lora_rank", 8}}); }).code, "setting_fixed_on_resume");
    }

    static void aResumedJobKeepsItsLengthUnlessItsQualityChanges() {
        SmallJob job;
        leaveOpen(job, {"train.steps"});
        const JobFolder folder(job.output());
        job.listener = [&](const Json& event) {
            if (event["event"] == "step") folder.send({Command::Kind::Stop});
        };
        job.train({"train.quality=quick"});
        JobFile file = JobFile::read(folder.jobFile());
        QCOMPARE(JobSetup::from(file).job.steps.value(), 100);
        file.set("train.quality", "best");
        QCOMPARE(JobSetup::from(file).job.steps.value(), 400);

        // As a release with another recipe would have left it.
        JobFile earlier = JobFile::read(folder.jobFile());
        earlier.set("train.steps", 77);
        storeJob(folder, earlier);
        recordAutomatic(folder, earlier.values(), job.settings().values());
        QCOMPARE(JobSetup::from(job.settings({"train.quality=quick"})).job.steps.value(), 77);
    }

    static void aVoiceIsOneJobThatEqualsItsTwoPartsInTurn() {
        const Settings common{"parallel.devices=cpu:1", "train.learning_rate=0.01", "validation.epochs=0"};
        const auto with = [&](Settings settings) {
            settings.insert(settings.end(), common.begin(), common.end());
            return settings;
        };
        SmallJob both;
        writeVoiceJob(both.scratch(), 2, 0.5);
        const Settings settings = with({"goal=voice", "train.steps=8", "preview.every=8"});
        const JobForecast forecast = forecastOf(both.settings(settings)).forecast.value();
        QVERIFY(forecast.parts.at(0).steps == 2 && forecast.parts.at(1).steps == 6 && forecast.steps == 8);
        // It pauses in each network, and between them.
        bool pausedBetween = false;
        both.listener = [&](const Json& event) {
            const bool isBetween = event.value("part_from_step", 0) == 2 && !std::exchange(pausedBetween, true);
            if (isBetween || (event["event"] == "step" && (event["step"] == 1 || event["step"] == 5)))
                JobFolder(both.output()).send({Command::Kind::Stop});
        };
        for (int run = 0; run < 4; ++run) both.train(settings);
        QCOMPARE(both.column("stopped", "step"), Json({1, 2, 5}));
        QCOMPARE(both.column("step", "step"), Json({1, 2, 3, 4, 5, 6, 7, 8}));
        QCOMPARE(both.column("step", "steps"), Json(std::vector(8, 8)));
        QCOMPARE(both.column("preview", "step"), Json({0, 2, 8}));
        QCOMPARE(both.column("finished", "step"), Json({8}));

        SmallJob apart;
        writeVoiceJob(apart.scratch(), 2, 0.5);
        apart.train(with({"train.part=llm", "train.steps=2"}));
        fs::rename(apart.output(), apart.scratch() / "first");
        apart.train(with({"train.part=flow", "train.steps=6", "model.path=./first/export"}));
        for (const char* file : {"export/llm.pt", "export/flow.pt"})
            QVERIFY2(haveSameContents(both.output() / file, apart.output() / file), file);

        exportJob({.jobFolder = both.output(), .step = 2, .output = both.scratch() / "early"});
        QVERIFY(haveSameContents(both.scratch() / "early/flow.pt", apart.scratch() / "first/export/flow.pt"));
        exportJob({.jobFolder = both.output(), .output = both.scratch() / "late"});
        QVERIFY(haveSameContents(both.scratch() / "late/llm.pt", apart.output() / "export/llm.pt"));
    }
};

const Suite<JobCourseTests> kJobCourseSuite;

}  // namespace danlu::test

#include "job_course_test.moc"
