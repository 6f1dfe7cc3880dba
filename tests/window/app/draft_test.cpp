#include <QTest>

#include "app/draft/saved/draft_store.h"
#include "app/draft/saved/presets.h"
#include "app/draft/setting_search.h"
#include "job/course/time_limit.h"
#include "protocol/events.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// What the wizard's form keeps, and what it makes of typed text. None of this asks the engine.
class DraftTests : public QObject {
    Q_OBJECT

    static void fillIn(JobForm& form) {
        form.chooseGoal("subject");
        form.chooseRelease("Wan-AI/Wan2.2-T2V-A14B");
        form.chooseData("/clips/狐狸");
        form.enter("train.trigger_word", "ohwx");
        form.enter("train.lora_rank", "64");
    }

private Q_SLOTS:
    void itSurvivesClosingWithAllThatWasTyped() {
        const Scratch scratch;
        Json before;
        {
            JobForm form(scratch / "jobs");
            const DraftStore store(form, scratch / "draft.json");
            fillIn(form);
            form.enter("train.learning_rate", "1e-4, 3e-4");
            form.enter("train.batch", "many");
            form.chooseOutput(scratch / "elsewhere", "fox");
            before = form.job().values();
            form.enter("train.finish_by", QString::fromStdString(deadlineText(eventTime() - 3600)));
        }
        JobForm form(scratch / "jobs");
        const DraftStore store(form, scratch / "draft.json");
        QCOMPARE(toLine(form.job().values()), toLine(before));
        QCOMPARE(form.sweep().at("train.learning_rate").size(), 2);
        QVERIFY(form.entered("train.batch") == "many" && form.refusal("train.batch") && !form.canUndoClear());
    }

    void aDraftThatCannotBeReadIsSetAside_data() {
        QTest::addColumn<QString>("text");
        QTest::newRow("cut off") << R"({"version": 1, "values")";
        QTest::newRow("newer") << R"({"version": 2})";
        QTest::newRow("incomplete") << R"({"version": 1, "values": {"model.path": "starter"}})";
    }

    void aDraftThatCannotBeReadIsSetAside() {
        QFETCH(QString, text);
        Scratch scratch;
        JobForm form(scratch.path());
        const DraftStore store(form, scratch.write("draft.json", text.toStdString()));
        QVERIFY(!form.hasWork());
        QCOMPARE(readFile(scratch / "draft.json.unread"), text.toStdString());
    }

    void startingOverCanBeUndoneEvenAfterASecondClick() {
        const Scratch scratch;
        JobForm form(scratch.path());
        fillIn(form);
        const Json before = form.job().values();
        form.startOver();
        form.startOver();
        QVERIFY(!form.hasWork());
        form.undoClear();
        QVERIFY(form.job().values() == before);
    }

    void aPresetHoldsWhatWasSetButNoDataset() {
        const Scratch scratch;
        const Presets presets(scratch / "presets");
        JobForm form(scratch.path());
        fillIn(form);
        presets.save("人物 v1.2", form);
        QCOMPARE(presets.names(), QStringList{"人物 v1.2"});
        QVERIFY_THROWS_EXCEPTION(std::exception, presets.save("../escape", form));

        form.startOver();
        form.chooseData("/clips/cat");
        form.enter("train.batch", "8");
        presets.apply("人物 v1.2", form);
        const Json expected{{"goal", "subject"},
                            {"model.path", "Wan-AI/Wan2.2-T2V-A14B"},
                            {"data.path", "/clips/cat"},
                            {"train.lora_rank", 64},
                            {"output", (scratch / "cat").string()}};
        QCOMPARE(toLine(form.job().values()), toLine(expected));
        presets.remove("人物 v1.2");
        QVERIFY(presets.names().isEmpty());
    }

    void aPresetKeepsASweep() {
        const Scratch scratch;
        const Presets presets(scratch / "presets");
        JobForm form(scratch.path());
        form.enter("train.learning_rate", "1e-4, 3e-4, 1e-3");
        form.enter("train.lora_rank", "1, 128");
        const Sweep typed = form.sweep();
        presets.save("v1.2", form);
        form.startOver();
        presets.apply("v1.2", form);
        QVERIFY(form.sweep() == typed && typed.size() == 2);
        QCOMPARE(presets.names(), QStringList{"v1.2"});

        form.enter("train.learning_rate", "1e-4");
        form.enter("train.lora_rank", "1");
        presets.save("v1.2", form);
        presets.apply("v1.2", form);
        QVERIFY(form.sweep().empty());
    }

    void aSweepForAnotherMachineIsSavedAsFilesThatMoveWithItsDataset() {
        Scratch scratch;
        const fs::path own = scratch.write("home/fox-lr3e-4.toml", "# Mine");
        JobForm form(scratch / "jobs");
        fillIn(form);
        form.chooseData(scratch.write("home/clips/a.txt", "a fox").parent_path());
        form.enter("train.learning_rate", "1e-4, 3e-4");
        form.enter("parallel.devices", "1xH100");
        QCOMPARE(form.saveAs(scratch / "home/fox.toml").size(), 2);
        QCOMPARE(readFile(own), "# Mine");
        fs::rename(scratch / "home", scratch / "rented");
        const JobFile second = JobFile::read(scratch / "rented/fox-lr3e-4-2.toml");
        QVERIFY(second.at("train.learning_rate") == 3e-4 &&
                second.at("data.path") == (scratch / "rented/clips").string());
        QVERIFY(second.at("output") == (scratch / "rented/runs/clips-lr3e-4").string());

        // The files may also be saved into the dataset's own folder.
        form.chooseData(scratch / "rented/clips");
        const fs::path inside = form.saveAs(scratch / "rented/clips/fox.toml").front().filename();
        fs::rename(scratch / "rented/clips", scratch / "moved");
        const std::string data = JobFile::read(scratch / "moved" / inside).at("data.path");
        QVERIFY2(fs::exists(fs::path(data) / "a.txt"), data.c_str());
    }

    void aSavedJobFileRunsOnTheMachineThatWasPlannedFor() {
        const Scratch scratch;
        JobForm form(scratch.path());
        fillIn(form);
        form.enter("parallel.devices", "1xH100");
        form.saveAs(scratch / "fox.toml");
        const JobFile saved = JobFile::read(scratch / "fox.toml");
        QVERIFY(!saved.has("parallel.devices") && saved.at("train.lora_rank") == 64 && saved.at("version") == 1);
    }

    void whatWasChosenForOneModelDoesNotPassToAnother() {
        const Scratch scratch;
        JobForm form(scratch.path());
        form.load({{"model.path", "starter"}, {"data.width", 64}, {"train.batch", 4}, {"train.precision", "fp32"}});
        form.inherit({"data.width", "train.batch", "train.precision"});
        form.enter("train.batch", "6");
        form.enter("parallel.devices", "1xH100");
        QVERIFY(!form.fixes("train.precision") && form.fixes("data.width"));
        form.chooseRelease("Wan-AI/Wan2.2-T2V-A14B");
        QVERIFY(!form.fixes("data.width") && form.fixes("train.batch"));
    }

    void severalValuesMakeEveryCombination() {
        const Scratch scratch;
        JobForm form(scratch.path());
        form.chooseOutput(scratch.path(), "fox");
        form.enter("train.learning_rate", "1e-4，0.0001, 3e-4,");
        form.enter("train.lora_rank", "16,32");
        QStringList names;
        for (const JobFile& job : variationsOf(form.job(), form.sweep()))
            names << QString::fromStdString(fs::path(job.at("output").get<std::string>()).filename());
        QCOMPARE(names.join(' '), "fox-lr1e-4-rank16 fox-lr1e-4-rank32 fox-lr3e-4-rank16 fox-lr3e-4-rank32");

        const auto refusalOf = [&](const char* key, const char* text) {
            form.enter(key, text);
            return form.refusal(key).value_or(Message()).code;
        };
        QCOMPARE(refusalOf("train.batch", "1, 2"), "sweep_too_wide");
        QCOMPARE(refusalOf("train.lora_rank", "1, 2, 3, 4, 5, 6, 7, 8, 9"), "sweep_too_large");
        QCOMPARE(refusalOf("train.steps", "1,500"), "sweep_ambiguous");
        QCOMPARE(refusalOf("train.learning_rate", "0,0001"), "sweep_ambiguous");
        QCOMPARE(refusalOf("train.lora_rank", "16, many"), "setting_invalid");
        QVERIFY(form.sweep().empty());
    }

    void settingsAreFoundByEveryName_data() {
        QTest::addColumn<QString>("key");
        for (const auto& [words, key] : {std::pair("lr", "train.learning_rate"),
                                         {"dim", "train.lora_rank"},
                                         {"blocks_to_swap", "parallel.offload"},
                                         {"ZeRO", "parallel.stage"},
                                         {"learning rate", "train.schedule"},
                                         {"学习率", "train.learning_rate"},
                                         {"--network_alpha", "train.lora_alpha"}})
            QTest::newRow(words) << key;
    }

    void settingsAreFoundByEveryName() {
        QFETCH(QString, key);
        std::vector<std::string> keys;
        for (const Setting& setting : allSettings()) keys.push_back(setting.key);
        const std::vector<std::string> found = findSettings(keys, QTest::currentDataTag());
        QVERIFY(std::ranges::count(found, key.toStdString()) == 1 && found.size() <= 3);
    }
};

const Suite<DraftTests> kDraftSuite;

}  // namespace danlu::test

#include "draft_test.moc"
