#include "dataset/media/video_writer.h"
#include "drafting/captions/caption_method.h"
#include "drafting/captions/tidying.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "helpers/weight_fixtures.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

namespace captions = drafting::captions;

/// What a captioner is shown and asked, and what becomes of its words.
class CaptionsTests : public QObject {
    Q_OBJECT

    /// Eight seconds at 10 frames a second. Frame n has the red 3n, and the right half of each is blue.
    static Frames countingClip() {
        Frames frames{.count = 80, .height = 32, .width = 64, .fps = 10};
        for (int pixel = 0; pixel < 80 * 32 * 64; ++pixel) {
            for (const int value : {3 * (pixel / (32 * 64)), 100, pixel % 64 < 32 ? 0 : 200})
                frames.rgb_THWC.push_back(value);
        }
        return frames;
    }

private Q_SLOTS:
    static void answersAreTidied_data() {
        QTest::addColumn<QString>("answer");
        QTest::addColumn<bool>("isCutOff");
        QTest::addColumn<QString>("caption");
        const auto add = [](const char* name, const char* answer, bool isCutOff, const char* caption) {
            QTest::newRow(name) << answer << isCutOff << caption;
        };
        add("clean", "A 3.5 m wave, 1000000000000000 drops. It says \"Hi!\" twice.", false,
            "A 3.5 m wave, 1000000000000000 drops. It says \"Hi!\" twice.");
        add("tags", "1girl, solo, red hair", false, "1girl, solo, red hair");
        add("openings", " The image shows a fox. In this video, we see snow falling.", false, "A fox. Snow falling.");
        add("no opening", "The picture frame is gold. The scene is calm.", false,
            "The picture frame is gold. The scene is calm.");
        add("Chinese openings", "这张图片展示了一只狐狸。画面中，雪在下。画面中央有树。", false,
            "一只狐狸。雪在下。画面中央有树。");
        add("cut off", "A fox runs. It leaps over the", true, "A fox runs.");
        add("cut off in its first sentence", "一只狐狸在跑，它跳过了", true, "一只狐狸在跑。");
        add("cut off at once", "A fox that", true, "");
        add("repeated sentences", "A fox runs. It is red. It is red. it is red. It is", true, "A fox runs. It is red.");
        add("loop", "A fox and a dog and a dog and a dog and a dog.", false, "A fox and a dog.");
        add("Chinese loop", "狐狸在慢慢地跑，很快很快很快很快很快。", false, "狐狸在慢慢地跑，很快。");
        add("chat", "<think>\nHm.\n</think>\nSure! Here is a caption:\n\n\"A **fox**\nruns.\"", false, "A fox runs.");
        add("list", "## Caption\n- A fox.\n2. Snow.", false, "A fox. Snow.");
        add("only reasoning", "<think>\nHm. Well.", true, "");
        add("refusal", "I'm sorry, but I can't help with that.", false, "");
    }

    static void answersAreTidied() {
        QFETCH(const QString, answer);
        QFETCH(const bool, isCutOff);
        QTEST(QString::fromStdString(captions::tidied({answer.toStdString(), isCutOff})), "caption");
    }

    static void everyCaptionHoldsTheTriggerAsItWasSpelt() {
        QCOMPARE(captions::withTrigger("Ohwx sits by \"ohwx\".", "ohwx"), "ohwx sits by ohwx.");
        QCOMPARE(captions::withTrigger("A category.", "cat"), "cat, A category.");
        QCOMPARE(captions::withTrigger("A cab.", "c.b"), "c.b, A cab.");
        QCOMPARE(captions::withTrigger("“小丹”在跑。", "小丹"), "小丹在跑。");
        QCOMPARE(captions::withTrigger("她在跑。", "sks ("), "sks (，她在跑。");
    }

    static void instructionsFollowTheGoalAndTheLanguage() {
        using enum captions::Goal;
        std::set<std::string> all;
        for (const captions::Goal goal : {Any, Style, Subject, Motion}) {
            for (const Language language : {Language::English, Language::Chinese}) {
                for (const bool moves : {false, true}) {
                    const std::string text = captions::instructionFor({goal, "ohwx", "", language}, moves, false);
                    QCOMPARE(captions::holdsChinese(text), language == Language::Chinese);
                    QCOMPARE(text.find("ohwx") != std::string::npos, goal == Subject || goal == Motion);
                    all.insert(text);
                }
            }
        }
        QCOMPARE(all.size(), 16U);
        QCOMPARE(captions::instructionFor({.goal = Style, .instruction = "Décris."}, true, false), "Décris.");
    }

    static void theSmallModelNeverWritesEnglishInSilence() {
        const auto with = [](const captions::CaptionStyle& style, Language usual) {
            return captions::captioningWithModel(goldenFile("captioners/smolvlm"), "smol", style, usual).notes;
        };
        QCOMPARE(refusal([&] { with({.language = Language::Chinese}, Language::English); }).code,
                 "captions.no_chinese");
        QCOMPARE(with({}, Language::Chinese).at(0).code, "captions.english_instead");
        QCOMPARE(with({.goal = captions::Goal::Style}, Language::English).at(0).code, "captions.small_model");
        QVERIFY(with({}, Language::English).empty());
        QCOMPARE(refusal([&] { with({.goal = captions::Goal::Subject, .trigger = " "}, Language::English); }).code,
                 "captions.trigger_missing");
    }

    static void footageKeepsToTheSceneTheTrimAndTheCrop() {
        const Scratch scratch;
        writeVideo(scratch / "a.mp4", countingClip());
        DatasetItem item = scanDataset(scratch.path()).items.at(0);
        const auto framesSeen = [&] {
            const Frames frames = captions::readFootage(item, {.fps = 1, .mostFrames = 8}).frames;
            std::vector<double> numbers;
            numbers.reserve(frames.count);
            for (int index = 0; index < frames.count; ++index)
                numbers.push_back(frames.rgb_THWC[3L * index * frames.height * frames.width] / 3.0);
            return at::tensor(numbers);
        };
        VERIFY_AT_MOST(largestError(framesSeen(), at::arange(4.5, 80, 10, at::kDouble)), 1.5);
        // The scene from 2 to 6 s, trimmed to its second and third seconds.
        item.segment = {2, 4};
        item.picture->frames = 40;
        item.picture->seconds = 4;
        item.marks = {.fromSeconds = 1, .toSeconds = 3, .crop = Crop{36, 8, 24, 16}};
        VERIFY_AT_MOST(largestError(framesSeen(), at::arange(32, 50, 5, at::kDouble)), 1);
        const Frames cropped = captions::readFootage(item, {}).frames;
        QCOMPARE(std::pair(cropped.width, cropped.height), std::pair(24, 16));
        QVERIFY(cropped.rgb_THWC[2] > 180);
        item.marks = {.fromSeconds = 5};
        QCOMPARE(refusal(framesSeen).code, "trim_leaves_nothing");
    }

    static void theCommandDraftsOnlyWhatIsMissing() {
        Scratch scratch;
        for (const char* name : {"clip.mp4", "own.png"}) writeVideo(scratch / name, countingClip());
        fs::copy(goldenFile("pictures/turned.jpg"), scratch.path());
        scratch.write("own.txt", "Mine.");
        scratch.write("broken.mp4", "not a video");
        const std::vector<std::string> command{"caption",   scratch.path(), "--model",   goldenFile("captioners/fixed"),
                                               "--goal",    "subject",      "--trigger", "ohwx",
                                               "--devices", "cpu:1"};
        const Json report = askCommandLine(command);
        QVERIFY2(report.value("drafted", 0) == 2 && report.at("skipped").size() == 1, report.dump().c_str());
        for (const DatasetItem& item : scanDataset(scratch.path()).items) {
            if (item.path.stem() == "broken") continue;
            const bool isOwn = item.path.stem() == "own";
            QCOMPARE(item.caption, isOwn ? "Mine." : "ohwx, A red circle that moves to the left.");
            QCOMPARE(item.draft.has_value(), !isOwn);
        }
        QCOMPARE(askCommandLine(command).value("drafted", -1), 0);
    }
};

const Suite<CaptionsTests> kCaptionsSuite;

}  // namespace danlu::test

#include "captions_test.moc"
