#include <set>

#include "conformance/miniature.h"
#include "dataset/masks/mask_files.h"
#include "dataset/media/video_writer.h"
#include "helpers/training_checks.h"
#include "support/suite.h"
#include "tasks/video/video_generator.h"

namespace danlu::test {

/// Masks, preservation, regularisation, caption variants and flips, all in one job of each family of pictures or clips.
/// Those that can have token routing have a second row with it.
class ConformanceMasksTests : public QObject {
    Q_OBJECT

    static Assignments settingsOf(SmallJob& job) {
        Assignments model = currentMiniature().describe(job.scratch());
        // Beside a miniature's own few bytes, a card's rounding of each tensor would count.
        Dice dice(1);
        for (const std::string& wider : currentMiniature().vary(job.scratch(), dice)) {
            if (wider.starts_with("model.")) model.push_back(wider);
        }
        fs::copy(job.data(), job.scratch() / "others");
        int seed = 0;
        for (const DatasetItem& item : scanDataset(job.data()).items) {
            writeFileAtomically(item.captionPlace.file, item.caption + ", [trigger], a hill, a kite\na sketch");
            const PictureTrack& picture = item.picture.value();
            // The first has no mask, and the second's stands still.
            const int frames = ++seed == 2 ? 1 : picture.frames;
            const Tensor blocks = Random(seed).uniform({1, frames, 4, 4}, 1).expand({3, -1, -1, -1});
            const Tensor mask = at::upsample_nearest2d(blocks, {picture.height, picture.width});
            if (seed > 1) writeVideo(maskFileFor(item.path, frames > 1), toFrames(mask, 16));
        }
        return model + Assignments{"train.steps=2",
                                   "train.batch=3",
                                   "train.learning_rate=0.003",
                                   "train.warmup_steps=0",
                                   "train.schedule=constant",
                                   "train.trigger_word=ohwx",
                                   "train.preservation=2",
                                   "train.preservation_class=circle",
                                   "data.mask_outside=0.2",
                                   "data.flip=0.5",
                                   "data.caption_lines=alternatives",
                                   "data.tag_order=shuffle",
                                   "data.tag_variants=2",
                                   "data.sources=[{path='others', role='regularise', weight=0.5, flip=0}]"};
    }

private Q_SLOTS:
    /// One for each family, and those of Wan's variants whose loss or rounds differ.
    static void everyPlanGivesTheSameResultWithinItsPredictedMemory_data() {
        const std::set<std::string> names{"wan",      "wan ti2v", "wan t2v experts", "hunyuan",
                                          "opensora", "zimage",   "krea2",           "minimax"};
        QTest::addColumn<int>("miniature");
        QTest::addColumn<bool>("routes");
        for (const std::string& name : names) {
            const auto found = std::ranges::find(allMiniatures(), name, &Miniature::name);
            const auto index = static_cast<int>(found - allMiniatures().begin());
            QTest::newRow(name.c_str()) << index << false;
            if (name != "wan" && name != "opensora") QTest::addRow("%s, routed", name.c_str()) << index << true;
        }
    }

    static void everyPlanGivesTheSameResultWithinItsPredictedMemory() {
        QFETCH(const bool, routes);
        SmallJob job;
        const Assignments settings =
            settingsOf(job) +
            (routes ? Assignments{"train.token_routing=0.5", "train.routing_margin=0"} : Assignments());
        trainOnCards(job, 1, settings + Assignments{"parallel.micro_batch=1", "parallel.checkpointing=none"});
        const std::vector<Json> plain = job.events("step");
        const TensorMap learnt = job.state(2);
        QVERIFY2(job.column("warning", "code").dump().find("mask") == std::string::npos, "A mask was not taken");
        const Json rehearsed = job.events("rehearsal").at(0).at("phases").at("train");
        const double peak =
            std::max(rehearsed.at("peak_bytes")[0].get<double>(), plain.front().at("peak_bytes")[0].get<double>());
        VERIFY_AT_MOST(std::abs(rehearsed.at("predicted_bytes")[0].get<double>() / peak - 1), 0.05);
        fs::rename(job.output(), job.scratch() / "plain");

        const bool splits = JobSetup::from(job.settings(settings)).model->splitsSequence();
        trainOnCards(job, 3,
                     settings + Assignments{"train.steps=1", "parallel.stage=1", "parallel.sequence=1",
                                            "parallel.checkpointing=selective"});
        trainOnCards(job, 2,
                     settings + Assignments{"parallel.stage=3", splits ? "parallel.sequence=2" : "parallel.sequence=1",
                                            "parallel.checkpointing=full", "parallel.micro_batch=2",
                                            "parallel.offload=['weights', 'optimizer', 'activations']"});
        const std::vector<Json> resumed = job.events("step");
        QCOMPARE(resumed.size(), plain.size());
        for (std::size_t step = 0; step < plain.size(); ++step) {
            for (const char* key : {"loss", "grad_norm"}) {
                VERIFY_AT_MOST(std::abs(resumed[step].at(key).get<double>() / plain[step].at(key).get<double>() - 1),
                               kParityTolerance);
            }
        }
        VERIFY_AT_MOST(distance(job.state(2), learnt), kParityTolerance);
    }
};

const Suite<ConformanceMasksTests> kConformanceMasksSuite;

}  // namespace danlu::test

#include "conformance_masks_test.moc"
