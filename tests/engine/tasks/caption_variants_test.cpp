#include "prepare/caption_variants.h"

#include <set>

#include "base/words.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "prepare/trigger_word.h"
#include "runner/course/recipe.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

/// What a job draws of its captions, and what regularisation and preservation add to a step.
class CaptionVariantsTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void theTriggerWordIsPutInAndTakenOut() {
        QCOMPARE(withTriggerWord("[trigger] and [trigger]", "ohwx"), "ohwx and ohwx");
        QCOMPARE(withTriggerWord("a catalogue", "cat"), "cat, a catalogue");
        QCOMPARE(withoutTriggerWord("Ohwx sits by [trigger]", "ohwx", "dog"), "dog sits by dog");
        QCOMPARE(withoutTriggerWord("a photo of ohwx dog, sitting", "ohwx", "dog"), "a photo of dog, sitting");
        QCOMPARE(withoutTriggerWord("ohwx, a hill, ohwx, a kite, ohwx", "ohwx", ""), "a hill, a kite");
        QCOMPARE(withoutTriggerWord("a hill by ohwx.", "ohwx", ""), "a hill by.");
        QCOMPARE(withoutTriggerWord("小丹，在跑，小丹女孩", "小丹", "女孩"), "女孩，在跑，女孩");
        QCOMPARE(withoutTriggerWord("two masks", "sks", "dog"), "two masks");
        QCOMPARE(withoutTriggerWord("my dog", "dog", "a dog"), "my a dog");
    }

    static void theLongestCaptionIsTheOneWithTheMostTokens() {
        const std::map<std::string, int> tokens{
            {"a photograph of a mountain", 5}, {"山上有一只猫", 6}, {"一只猫", 3}, {"landscapes", 1}};
        SampleSet samples;
        for (const auto& [caption, count] : tokens) samples.training.emplace_back().caption = caption;
        const CaptionRange counted =
            samples.captionRange([&](const std::string& caption) { return CaptionLength{tokens.at(caption), 512}; });
        QCOMPARE(counted.longest, "山上有一只猫");
        QCOMPARE(counted.shortest, "landscapes");
        const CaptionRange uncounted =
            samples.captionRange([](const std::string& /*caption*/) { return std::nullopt; });
        QCOMPARE(uncounted.longest, "a photograph of a mountain");
        QCOMPARE(uncounted.shortest, "一只猫");
    }

    static void tagsAreShuffledAndDroppedBehindTheFirst() {
        CaptionSettings settings{.shufflesTags = true, .keptTags = 2, .tagVariants = 200};
        const std::vector<std::string> shuffled = variantsOf("a,b, c , d,,e", settings, Random(1));
        QCOMPARE(Json(std::set(shuffled.begin(), shuffled.end())),
                 Json({"a, b, c, d, e", "a, b, c, e, d", "a, b, d, c, e", "a, b, d, e, c", "a, b, e, c, d",
                       "a, b, e, d, c"}));
        QVERIFY(shuffled == variantsOf("a,b, c , d,,e", settings, Random(1)));
        QVERIFY(shuffled != variantsOf("a,b, c , d,,e", settings, Random(2)));

        settings = {.tagDropout = 0.25, .tagVariants = 200};
        double tags = 0;
        for (const std::string& variant : variantsOf("a, b, c, d, e", settings, Random(1))) {
            QVERIFY(variant.starts_with('a') && std::ranges::is_sorted(words::split(variant, ',')));
            tags += static_cast<double>(words::split(variant, ',').size());
        }
        VERIFY_AT_MOST(std::abs(tags / 200 - 4), 0.2);
        QCOMPARE(variantsOf("红色，圆形", {.tagDropout = 1}, Random(1)).front(), "红色");
        QCOMPARE(variantsOf("a, b", {.tagDropout = 1, .keptTags = 0}, Random(1)).front().size(), 1U);
    }

    static void everyDrawnCaptionIsAmongThoseThatAreEncoded() {
        SmallJob job;
        job.scratch().write("data/a.txt", "first, [trigger], x\r\n\r\nsecond");
        JobSetup setup = JobSetup::from(job.settings(
            {"train.trigger_word=ohwx", "train.preservation=0.5", "train.preservation_class=dog", "data.flip=0.25",
             "data.caption_lines=alternatives", "data.tag_dropout=0.5", "data.tag_variants=32", "train.batch=4"}));
        const SampleSet samples = setup.scan();
        QVERIFY(samples.warnings.empty());
        QCOMPARE(Json(setup.job.previewPrompts), Json::array({"first, ohwx, x", "first, dog, x"}));
        const std::vector<std::string> encoded = samples.captions();
        SampleSchedule schedule(samples, setup.job.draws, setup.job.seed);
        std::set<std::string> seen;
        int mirrored = 0;
        for (int step = 1; step <= 200; ++step) {
            const std::vector<Draw> draws = schedule.batch(step);
            QCOMPARE(draws.size(), 8U);
            for (int slot = 0; slot < 4; ++slot) {
                const Draw& own = draws[slot];
                const Draw& twin = draws[slot + 4];
                QVERIFY(std::ranges::count(encoded, *own.caption) > 0 &&
                        std::ranges::count(encoded, *twin.caption) > 0);
                QVERIFY(twin.sample == own.sample && twin.sigma == own.sigma && twin.weight == 0.5);
                QVERIFY(matchesBase(twin.term) && !matchesBase(own.term));
                if (own.sample->label == "a.mp4") seen.insert(*own.caption + " | " + *twin.caption);
                mirrored += own.isMirrored ? 1 : 0;
            }
        }
        QCOMPARE(Json(seen),
                 Json({"first, ohwx | first, dog", "first, ohwx, x | first, dog, x", "ohwx, first | dog, first",
                       "ohwx, first, x | dog, first, x", "ohwx, second | dog, second"}));
        VERIFY_AT_MOST(std::abs(mirrored - 200), 40);
    }

    static void aManifestsListOfCaptionsGivesAlternatives() {
        SmallJob job;
        job.scratch().write("data/list.json", R"({"a.mp4": ["one", "two", "[trigger] three"]})");
        const SampleSet samples =
            JobSetup::from(
                job.settings({"data.path=data/list.json", "data.caption_lines=alternatives", "train.trigger_word=x"}))
                .scan();
        QCOMPARE(Json(samples.captions()), Json({"x, one", "x, one", "x, two", "x three"}));
        QVERIFY(std::ranges::count(samples.warnings, "captions_several", &Message::code) == 0);
    }

    static void aRegularisingSourceAddsToEachStepAndChangesNothingElse() {
        SmallJob job;
        fs::copy(job.data(), job.scratch() / "others");
        fs::remove(job.scratch() / "others/d.txt");
        const std::vector<std::string> settings{"train.trigger_word=ohwx", "train.preservation_class=dog",
                                                "validation.samples=1"};
        JobSetup alone = JobSetup::from(job.settings(settings));
        JobFile file = job.settings(settings);
        file.assign("data.sources=[{path='others', role='regularise', weight=0.5}]");
        JobSetup guarded = JobSetup::from(file);
        const SampleSet own = alone.scan();
        const SampleSet all = guarded.scan();
        QCOMPARE(all.validation.size(), 1U);
        QCOMPARE(all.epochLength(), own.epochLength());
        SampleSchedule before(own, alone.job.draws, 1);
        SampleSchedule after(all, guarded.job.draws, 1);
        std::set<std::string> captions;
        for (int step = 1; step <= 4; ++step) {
            const std::vector<Draw> draws = after.batch(step);
            QCOMPARE(draws.size(), 6U);
            for (int slot = 0; const Draw& draw : before.batch(step)) {
                QVERIFY(draw.sample->path == draws[slot].sample->path && draw.sigma == draws[slot].sigma);
                const Draw& added = draws[3 + slot++];
                QVERIFY(added.term == LossTerm::Regularising && added.weight == 0.5);
                captions.insert(added.sample->caption);
            }
        }
        // The copy of the item that is held out stays out too.
        QCOMPARE(captions.size(), 3U);
        for (const std::string& caption : captions) QVERIFY(caption == "dog" || caption.starts_with("a red circle"));
    }

    static void regularisingPicturesDoNotLengthenAJobOfClips() {
        const Job job{.draws = {.batch = 1}};
        SampleSet samples{.training = {{.bucket = {9, 32, 32}}}};
        const int alone = stepsForItems(10, 1, job, samples, "");
        samples.training.resize(5, {.role = SourceRole::Regularise, .bucket = {1, 32, 32}});
        QCOMPARE(stepsForItems(10, 1, job, samples, ""), alone);
    }

    static void whatCannotWorkIsRefusedOrFlaggedBeforeTraining() {
        SmallJob job;
        const auto codeFor = [&](const std::vector<std::string>& settings) {
            return refusal([&] { JobSetup::from(job.settings(settings)).scan(); }).code;
        };
        QCOMPARE(codeFor({"train.preservation=1"}), "preservation_needs_trigger");
        QCOMPARE(codeFor({"train.preservation=1", "train.trigger_word=x", "train.method=full"}),
                 "preservation_needs_adapter");
        QCOMPARE(codeFor({"data.role=regularise"}), "sources_teach_nothing");
        QCOMPARE(codeFor({"data.mask_folder=nowhere"}), "mask_folder_missing");
        job.scratch().write("data/a.txt", "it turns left");
        QCOMPARE(JobSetup::from(job.settings({"data.flip=0.5"})).scan().warnings.at(0).code,
                 "flips_contradict_captions");
    }
};

const Suite<CaptionVariantsTests> kCaptionVariantsSuite;

}  // namespace danlu::test

#include "caption_variants_test.moc"
