#include "job/job_file.h"

#include <QTest>

#include "job/settings.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class JobFileTests : public QObject {
    Q_OBJECT

    Scratch m_folder;

    JobFile parse(std::string_view text) { return JobFile::read(m_folder.write("job.toml", text)); }
    Message refusalOf(std::string_view text) {
        return refusal([&] { parse(text); });
    }
    [[nodiscard]] std::string inFolder(const char* name) const { return m_folder / name; }

private Q_SLOTS:
    void readsEveryKindOfValueAndWritesItBack() {
        const JobFile job = parse(readFile(sourceFolder() / "tests/core/every_kind.toml"));
        const Json expected{
            {"version", 1},
            {"output", inFolder("runs/第一次")},
            {"model.path", "starter"},
            {"model.components.vae", inFolder("vae.safetensors")},
            {"data.sources", Json::array({{{"path", inFolder("more")}, {"repeats", 3}}})},
            {"data.bucket_config", Json::parse(R"({"144p": {"1": [0.5, 96], "16": [1.0, 12]}, "256": {"64": [0]}})")},
            {"train.mask_ratios", {{"mask_no", 0.75}, {"mask_image_head", 0.25}}},
            {"train.learning_rate", 1e-5},
            {"parallel.checkpointing", {{"none", 4}, {"selective", 26}}},
            {"parallel.offload", Json::array({"optimizer", "weights"})},
            {"preview.prompts", Json::array({"a \"red\" \\ circle\n\x7f\x01", "一只猫 🐈"})}};
        QCOMPARE(toLine(job.values()), toLine(expected));
        QCOMPARE(toLine(JobFile::read(m_folder.write("elsewhere/job.toml", job.toToml())).values()), toLine(expected));
    }

    void readsWhatNotepadSaves() {
        const JobFile job = parse("\xEF\xBB\xBF# 任务\r\nseed = 7\r\n\r\n[train]\r\nsteps = 20");
        QCOMPARE(toLine(job.values()), R"({"seed":7,"train.steps":20})");
    }

    void acceptsWhatCanOnlyMeanOneThing() {
        const JobFile job = parse("train.steps = 1e3\nparallel.devices = 0\npreview.prompts = 'a cat'");
        QCOMPARE(toLine(job.values()), R"({"parallel.devices":"0","preview.prompts":["a cat"],"train.steps":1000})");
    }

    void assignments_data() {
        QTest::addColumn<QString>("values");
        QTest::newRow("train.steps=5") << R"({"train.steps":5})";
        QTest::newRow("train.method = full") << R"({"train.method":"full"})";
        QTest::newRow("parallel.devices=0,1") << R"({"parallel.devices":"0,1"})";
        QTest::newRow("parallel.offload=[]") << R"({"parallel.offload":[]})";
        QTest::newRow("parallel.checkpointing={full=2}") << R"({"parallel.checkpointing":{"full":2}})";
        QTest::newRow("preview.prompts=e=mc2") << R"({"preview.prompts":["e=mc2"]})";
        QTest::newRow("preview.negative=") << R"({"preview.negative":""})";
        QTest::newRow("output=2026-12-25") << R"({"output":"/jobs/2026-12-25"})";
        QTest::newRow("output=1.10") << R"({"output":"/jobs/1.10"})";
        QTest::newRow("output=~/runs/") << R"({"output":"/home/li/runs"})";
        QTest::newRow("data.path=~") << R"({"data.path":"/home/li"})";
    }

    void assignments() {
        const ScopedVariable home("HOME", "/home/li");
        JobFile job("/jobs");
        job.assign(QTest::currentDataTag());
        QTEST(QString::fromStdString(toLine(job.values())), "values");
    }

    void aRefusedAssignmentChangesNothing() {
        JobFile job = parse("train.steps = 5");
        QCOMPARE(refusal([&] { job.assign("train.steps"); }).code, "assignment_invalid");
        QCOMPARE(refusal([&] { job.assign("train.steps=many"); }).code, "setting_invalid");
        QCOMPARE(toLine(job.values()), R"({"train.steps":5})");
    }

    void misspeltKeys_data() {
        QTest::addColumn<QString>("nearest");
        QTest::newRow("train.learning_rte = 1") << "train.learning_rate";
        QTest::newRow("trian.steps = 1") << "train.steps";
        QTest::newRow("train.batch_size = 1") << "train.batch";
        QTest::newRow("train.seed = 1") << "seed";
        QTest::newRow("data.sources = [{ path = 'a', widht = 64 }]") << "data.width";
    }

    void misspeltKeys() {
        const Message message = refusalOf(QTest::currentDataTag());
        QCOMPARE(message.code, "setting_unknown");
        QTEST(QString::fromStdString(message.arguments.value("nearest", "")), "nearest");
    }

    /// Only the model's family can tell whether it has them.
    void componentsOfAnyNameAreKept() {
        const JobFile job = parse("data.path = '/d'\n[model.components]\nvae = '/v'\ndepth_vae = 'a'");
        QCOMPARE(job.toToml(), "\n[model]\ncomponents.vae = \"/v\"\ncomponents.depth_vae = \"" + inFolder("a") +
                                   "\"\n\n[data]\npath = \"/d\"\n");
        QCOMPARE(findSetting("model.components.depth_vae").label().text(Language::English), "Component depth_vae");
        QCOMPARE(refusalOf("model.components.depth_vae = true").code, "setting_invalid");
        QCOMPARE(refusalOf("model.components.'text encoder' = 'a'").arguments.value("nearest", ""),
                 "model.components.text_encoder");
    }

    void unsuitableValues() {
        for (const char* line :
             {"train.steps = 0", "train.steps = 1.5", "train.steps = true", "seed = -1", "train.learning_rate = nan",
              "train.learning_rate = inf", "parallel.stage = 4", "train.method = 'loha'", "output = ''",
              "seed = 2026-12-25", "parallel.offload = ['all']", "parallel.checkpointing = { some = 1 }",
              "data.sources = [{ width = 64 }]", "data.sources = [{ path = 'a', width = 1 }]",
              "data.sources = ['a']"}) {
            QVERIFY2(refusalOf(line).code == "setting_invalid", line);
        }
    }

    void unreadableFiles() {
        QCOMPARE(refusalOf("seed = 1\n[train\n").arguments.value("line", 0), 2);
        QCOMPARE(refusalOf("output = '\xC8\xCE\xCE\xF1'").code, "job_syntax");  // GBK
        QCOMPARE(refusalOf("version = 2\nnew_key = 1").code, "format_too_new");
        QCOMPARE(refusalOf(std::string(2 << 20, '#')).code, "file_too_large");
        QCOMPARE(refusal([&] { JobFile::read(m_folder / "absent.toml"); }).code, "file_unreadable");
    }

    void defaultsFillOnlyWhatIsAbsent() {
        JobFile job = parse("train.steps = 5");
        QCOMPARE(refusal([&] { std::ignore = job.at("seed"); }).code, "setting_missing");
        job.fill({{"train.steps", 200}, {"seed", 42}});
        QCOMPARE(toLine(job.values()), R"({"seed":42,"train.steps":5})");
    }

    void aDatasetFolderNamedStarterHidesTheBuiltInOne() {
        QCOMPARE(parse("data.path = 'starter'").at("data.path").get<std::string>(), "starter");
        makeFolder(m_folder / "starter");
        QCOMPARE(parse("data.path = 'starter'").at("data.path").get<std::string>(), inFolder("starter"));
    }
};

const Suite<JobFileTests> kJobFileSuite;

}  // namespace danlu::test

#include "job_file_test.moc"
