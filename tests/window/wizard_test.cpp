#include <QComboBox>
#include <QLineEdit>
#include <QSignalSpy>
#include <QTest>

#include "helpers/fixtures.h"
#include "job/settings.h"
#include "support/suite.h"
#include "ui/wizard/device_picker.h"

namespace danlu::test {

namespace {

class HostWithThreeGpus : public LocalHost {
    void lookAtMachine() override {
        QTimer::singleShot(0, this, [this] { setMachine({.gpus = {{0}, {1}, {2}}}); });
    }
};

struct DraftOnItsOwn {
    explicit DraftOnItsOwn(const fs::path& jobsFolder) : draft(host, library, machines, jobsFolder) {}

    LocalHost host;
    Preferences preferences;
    ModelLibrary library{host, preferences};
    Scratch noMachines;
    Machines machines{noMachines.path(), false};
    JobDraft draft;
};

}  // namespace

class WizardTests : public QObject {
    Q_OBJECT

    /// A model makes what its name says. Nothing fits at 81 frames, and the plan for 13 is held back until the file
    /// "release" appears.
    static constexpr const char* kPlanner = R"(
        if [ "$1" = inspect ]; then
            echo '{"complete": true, "trainable_parts": [{"name": "flow"}, {"name": "pitch"}],' \
                '"defaults": {"train.steps": 200}, "geometry": {"medium": "'${2##*/}'",' \
                '"side_multiple": 16, "frame_stride": 4, "trims_sides": false}}'
            exit
        fi
        if [ "$1" = models ]; then echo '{}'; exit; fi
        if grep -q 'frames = 81' "$2"; then
            echo '{"fits": false, "advice": [{"settings": {"data.frames": 33}, "reason": {"code": "plan.fewer_frames"}}]}'
            exit 2
        fi
        if grep -q 'frames = 13' "$2"; then
            touch "$here/asked"
            while [ -d "$here" ] && [ ! -e "$here/release" ]; do sleep 0.05; done
        fi
        echo '{"fits": true, "stage": 3, "step_seconds": 0.5, "job": {"train.steps": 200}, "steps": 200,' \
            '"forecast": {"steps": 200, "seconds": {"training": 100}}}')";

    static void goToSettings(const Session& session) {
        for (const char* button : {"try-starter", "next", "next"}) session.click(button);
    }

private Q_SLOTS:
    void aJobThatDoesNotFitCannotStartEvenIfAnOlderPlanComesLate() {
        const ScriptedEngine engine(kPlanner);
        Session session;
        goToSettings(session);
        session.click("advanced");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("plan-verdict"), "It fits. Estimated time for 200 steps: 1 min 40 s.",
                                  kPatience);

        session.type("data.frames", "13");
        QVERIFY(!session.workspace().draft.canStart());
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(engine.file("asked")), kPatience);
        session.type("data.frames", "81");
        writeFileAtomically(engine.file("release"), "");
        QTRY_VERIFY_WITH_TIMEOUT(!session.workspace().draft.plan().isWaiting(), kPatience);
        QVERIFY(session.text("plan-verdict").contains("does not fit"));
        session.click("next");
        QVERIFY(session.visible("start") && !session.offers("start"));

        session.click("back");
        session.click("apply-advice");
        QCOMPARE(session.text("data.frames"), "33");
        QTRY_VERIFY_WITH_TIMEOUT(session.workspace().draft.canStart(), kPatience);
    }

    void eachPartOfTheDraftSignalsOnlyItsOwnChanges() {
        const Scratch scratch;
        const ScriptedEngine engine(kPlanner);
        DraftOnItsOwn alone(scratch.path());
        JobDraft& draft = alone.draft;
        draft.form().chooseModel("starter");
        QTRY_VERIFY_WITH_TIMEOUT(draft.model().passed() && draft.plan().fits(), kPatience);
        const QSignalSpy form(&draft.form(), &JobForm::changed);
        const QSignalSpy model(&draft.model(), &ModelInspection::changed);
        const QSignalSpy plan(&draft.plan(), &LivePlan::changed);
        draft.form().enter("train.batch", "3");
        QVERIFY(draft.plan().report() && !draft.plan().fits());
        QTRY_VERIFY_WITH_TIMEOUT(draft.plan().fits(), kPatience);
        QCOMPARE((QList{form.size(), model.size(), plan.size()}), (QList<qsizetype>{1, 0, 2}));
        draft.form().chooseModel(scratch / "video");
        QVERIFY(!draft.plan().report() && !draft.model().report());
    }

    void aBranchFromTheLastStepTrainsOnAndBelongsToItsModel() {
        const ScriptedEngine engine(kPlanner);
        Session session;
        JobDraft& draft = session.workspace().draft;
        Json values{{"goal", "text"}, {"model.path", "/models/text"}, {"train.epochs", 3}};
        draft.form().branch(values, "/job/checkpoints/step-20", 20, false);
        QCOMPARE(draft.form().entered("train.epochs"), "3");
        draft.form().branch(values, "/job/checkpoints/step-30", 30, true);
        QCOMPARE(draft.form().entered("train.epochs"), "6");
        values["train.steps"] = 45;
        draft.form().branch(values, "/job/checkpoints/step-45", 45, true);
        QCOMPARE(draft.form().entered("train.steps"), "90");

        draft.form().enter("train.epochs", "12");
        QVERIFY(!draft.form().fixes("train.steps"));
        draft.form().chooseModel("/other/text");
        QVERIFY(!draft.form().origin());
        draft.form().chooseModel("/models/text");
        QCOMPARE(draft.form().origin().value().checkpoint, "/job/checkpoints/step-45");
    }

    void aNewJobDoesNotInheritTheEntryOfOneDeletedFromItsPlace() {
        const ScriptedEngine engine(kPlanner);
        Session session;
        JobHistory& history = session.workspace().history;
        const fs::path folder = session.workspace().preferences.jobsFolder() / "starter";
        history.open(WrittenJob(folder, 10).folder().root());
        history.setLabels(folder, "Old", "notes");
        fs::remove_all(folder);
        goToSettings(session);
        for (const char* button : {"next", "start"}) session.click(button);
        QCOMPARE(history.rowCount(), 1);
        QCOMPARE(history.recordOf(folder).title(), "starter");
    }

    void scanningAgainPlansAgain() {
        const ScriptedEngine engine(kPlanner);
        Session session;
        for (const char* button : {"try-starter", "next"}) session.click(button);
        JobDraft& draft = session.workspace().draft;
        QTRY_VERIFY_WITH_TIMEOUT(draft.canStart(), kPatience);
        session.click("rescan");
        QVERIFY(draft.plan().isWaiting());
    }

    void gpusAreChosenByTicks() {
        const Scratch scratch;
        HostWithThreeGpus host;
        JobForm form(scratch.path());
        const Machines machines(Scratch() / "machines", false);
        const DevicePicker picker(form, host, machines);
        QTRY_VERIFY(picker.findChild<QCheckBox*>("gpu-0"));
        picker.findChild<QCheckBox*>("gpu-0")->click();
        QCOMPARE(form.entered("parallel.devices"), "1,2");
        picker.findChild<QCheckBox*>("gpu-0")->click();
        QCOMPARE(form.devices(), "auto");
    }

    void aClonedJobKeepsEveryValueThroughItsFields() {
        const Scratch scratch;
        const ScriptedEngine engine(kPlanner);
        const Json values{{"version", 1},
                          {"output", (scratch / "job").string()},
                          {"model.path", "Wan-AI/Wan2.1-T2V-14B"},
                          {"data.path", "starter"},
                          {"data.sources", Json::array({{{"path", "/more"}, {"repeats", 3}}})},
                          {"train.ema_decay", 0.9999975},
                          {"train.mask_ratios", {{"mask_no", 0.75}, {"mask_image_head", 0.25}}},
                          {"parallel.checkpointing", {{"none", 4}, {"full", 36}}},
                          {"preview.prompts", Json::array({"一只猫", "a dog"})}};
        DraftOnItsOwn alone(scratch.path());
        JobDraft& draft = alone.draft;
        draft.form().load(values);
        for (const auto& [key, value] : values.items()) {
            if (!draft.form().entered(key).isEmpty()) draft.form().enter(key, draft.form().entered(key));
        }
        QCOMPARE(toLine(JobFile::read(JobFolder(draft.form().write()).jobFile()).values()), toLine(values));
    }

    void describedDevicesGetAPlanButCannotStart() {
        const Scratch scratch;
        const ScriptedEngine engine(kPlanner);
        DraftOnItsOwn alone(scratch.path());
        JobDraft& draft = alone.draft;
        draft.form().chooseModel("starter");
        draft.form().chooseData("starter");
        for (const QString devices : {"2x48GiB", "0,1"}) {
            draft.form().enter("parallel.devices", devices);
            QTRY_VERIFY_WITH_TIMEOUT(!draft.plan().isWaiting() && !draft.model().isWaiting(), kPatience);
            QVERIFY(draft.plan().report().value().chosen.fits);
            QCOMPARE(draft.canStart(), devices == "0,1");
        }
    }

    void everySettingThatConcernsTheModelCanBeFoundAndNoOther() {
        const ScriptedEngine engine(kPlanner);
        const Scratch scratch;
        Session session;
        goToSettings(session);
        JobDraft& draft = session.workspace().draft;
        const QStringList elsewhere{"version",   "output",        "goal",           "model.path",
                                    "data.path", "train.quality", "train.finish_by"};
        for (const Medium medium : {Medium::Voice, Medium::Text, Medium::Image, Medium::Video}) {
            draft.form().chooseModel(scratch / nameOf(medium));
            QTRY_VERIFY_WITH_TIMEOUT(!draft.model().isWaiting() && !draft.plan().isWaiting(), kPatience);
            for (const Setting& setting : allSettings()) {
                if (elsewhere.contains(setting.key.c_str())) continue;
                session.find<QLineEdit>("find-setting").setText(setting.key.c_str());
                const bool isShown = session.visible(setting.key.c_str()) != nullptr;
                QVERIFY2(isShown == draft.concerns(setting) && (!isShown || setting.appliesTo(medium)),
                         setting.key.c_str());
            }
        }
        session.type("find-setting", "");
        QCOMPARE(session.find<QLineEdit>("train.steps").placeholderText(), "Automatic (200)");
        QVERIFY(session.visible("train.lora_rank") && !session.visible("train.lora_alpha"));
        draft.form().enter("train.method", "full");
        QVERIFY(!session.visible("train.lora_rank"));
    }

    void theModelGivesThePartsAndComponentsToChooseFrom() {
        const ScriptedEngine engine(kPlanner);
        const Scratch scratch;
        Session session;
        goToSettings(session);
        JobDraft& draft = session.workspace().draft;
        draft.form().chooseModel(scratch / "voice");
        QTRY_VERIFY_WITH_TIMEOUT(!draft.model().isWaiting() && !draft.plan().isWaiting(), kPatience);
        auto& parts = session.find<QComboBox>("train.part");
        QCOMPARE(parts.count(), 3);
        QCOMPARE(parts.itemText(1), "Flow model");
        parts.setCurrentIndex(2);
        QVERIFY(draft.resolved("train.part") == "pitch");

        draft.form().enter("model.components.pitch", "/pitch.pt");
        QVERIFY(draft.modelKeysToShow() == std::vector<std::string>{"model.components.pitch"});
        draft.form().chooseModel(scratch / "voice");
        QVERIFY(draft.modelKeysToShow().empty());
    }

    void aModelOfAnotherMediumTakesTheOldOnesKeysAway() {
        const Scratch scratch;
        const ScriptedEngine engine(kPlanner);
        DraftOnItsOwn alone(scratch.path());
        JobDraft& draft = alone.draft;
        draft.form().chooseData(scratch / "data");
        draft.form().enter("data.frames", "17");
        draft.form().enter("data.width", "wide");
        draft.form().enter("train.batch", "3");
        draft.form().chooseModel(scratch / "voice");
        QTRY_VERIFY_WITH_TIMEOUT(draft.canStart(), kPatience);
        const JobFile job = JobFile::read(JobFolder(draft.form().write()).jobFile());
        QVERIFY(!job.has("data.frames") && job.at("train.batch") == 3 && job.at("goal") == "voice");

        draft.form().enter("train.part", "flow");
        draft.form().chooseGoal("text");
        QVERIFY(!draft.form().fixes("model.path") && !draft.form().fixes("train.part"));
        draft.form().load({{"model.path", (scratch / "voice").string()}, {"train.part", "flow"}});
        QVERIFY(draft.form().medium() == Medium::Voice && draft.form().fixes("train.part"));
    }

    void typedValuesReachTheJobFile() {
        const Scratch scratch;
        const ScriptedEngine engine(kPlanner);
        DraftOnItsOwn alone(scratch.path());
        JobDraft& draft = alone.draft;
        draft.form().chooseModel("starter");
        draft.form().chooseData("starter");
        draft.form().enter("train.steps", " １２０ ");
        draft.form().enter("train.learning_rate", "1e-4");
        draft.form().enter("preview.prompts", "a \"cat\"\r\n\n一只猫 # 1\n");
        draft.form().enter("parallel.devices", "0");
        const JobFile job = JobFile::read(JobFolder(draft.form().write()).jobFile());
        QVERIFY(job.at("train.steps") == 120);
        QVERIFY(job.at("train.learning_rate") == 1e-4);
        QVERIFY(job.at("preview.prompts") == Json::array({"a \"cat\"", "一只猫 # 1"}));
        QVERIFY(job.at("parallel.devices") == "0");
        QVERIFY(job.at("parallel.stage") == 3);

        draft.form().chooseModel(scratch / "another");
        QVERIFY(draft.form().entered("parallel.stage").isEmpty());
    }

    void aRefusedValueIsExplainedAndSurvivesAChangeOfLanguage() {
        const ScriptedEngine engine(kPlanner);
        Session session;
        goToSettings(session);
        session.type("train.steps", "many");
        QVERIFY(session.text("plan-verdict").contains("a whole number"));
        session.find<QComboBox>("language").setCurrentIndex(1);
        QCOMPARE(session.text("train.steps"), "many");
        QVERIFY(session.text("plan-verdict").contains("整数"));
        QVERIFY(!session.workspace().draft.canStart());
        session.type("train.steps", "5");
        QTRY_VERIFY_WITH_TIMEOUT(session.workspace().draft.canStart(), kPatience);
    }

    void anEarlierJobIsNeverOverwritten() {
        Scratch scratch;
        scratch.write("starter/job.toml", "");
        DraftOnItsOwn alone(scratch.path());
        JobDraft& draft = alone.draft;
        draft.form().chooseData("starter");
        QCOMPARE(draft.form().path("output"), scratch / "starter-2");
        draft.form().chooseOutput(scratch.path(), "starter");
        QCOMPARE(draft.form().refusal("output").value().code, "output_taken");
        draft.form().chooseOutput(scratch.path(), "a/b");
        QCOMPARE(draft.form().refusal("output").value().code, "job_name_invalid");
    }

    void anEngineThatCannotAnswerIsExplained() {
        const ScriptedEngine engine("echo 'libtorch.so is missing' >&2; exit 127");
        const Session session;
        session.click("try-starter");
        QTRY_VERIFY_WITH_TIMEOUT(session.text("model-verdict").contains("libtorch.so is missing"), kPatience);
        QVERIFY(!session.offers("next"));
    }
};

const Suite<WizardTests> kWizardSuite;

}  // namespace danlu::test

#include "wizard_test.moc"
