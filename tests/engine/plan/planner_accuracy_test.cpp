#include "dataset/media/video_writer.h"
#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "helpers/voice_job.h"
#include "job/settings.h"
#include "models/families/hunyuan/dit.h"
#include "models/families/opensora/dit.h"
#include "plan/report.h"
#include "simulator/simulator.h"
#include "support/suite.h"
#include "train/generation.h"

namespace danlu::test {
namespace {

using Assignments = std::vector<std::string>;

class Dice {
public:
    explicit Dice(int seed) : m_random(seed) {}

    int below(int limit) { return static_cast<int>(m_random.at(++m_throws).bits() % limit); }
    int between(int least, int most) { return least + below(most - least + 1); }
    std::string pick(const std::vector<std::string>& options) {
        return options[below(static_cast<int>(options.size()))];
    }

private:
    Random m_random;
    int m_throws = 0;
};

/// Writes a transformer of a random size, and otherwise like the model's own, for each of `components`.
Assignments withRandomWanTransformers(const fs::path& model, const Assignments& components, Scratch& scratch,
                                      Dice& dice) {
    Json config = readJsonFile(model / "transformer/config.json");
    config.update({{"num_attention_heads", dice.between(2, 5)},
                   {"attention_head_dim", 24},
                   {"ffn_dim", dice.between(100, 400)},
                   {"num_layers", dice.between(1, 4)}});
    config.erase("added_kv_proj_dim");
    const Component dit = withRandomWeights(wan::dit(wan::DitConfig::parse(config)), Random(1));
    TensorMap weights;
    for (const std::string& name : dit.weights->names()) weights[name] = dit.weights->tensor(name);
    Assignments settings{"model.path=" + model.string()};
    for (const std::string& component : components) {
        scratch.write(component + "/config.json", config.dump());
        saveSafetensors(scratch / component / "diffusion_pytorch_model.safetensors", weights);
        settings.push_back(c10::str("model.components.", component, "=", component));
    }
    return settings;
}

Assignments randomWan(Scratch& scratch, Dice& dice) {
    return withRandomWanTransformers(goldenFile("wan/model"), {"transformer"}, scratch, dice);
}

Assignments randomWanVariant(Scratch& scratch, Dice& dice) {
    const std::string variant = dice.pick({"i2v", "ti2v", "t2v_experts", "i2v_experts"});
    Assignments components{"transformer"};
    if (variant.ends_with("experts")) components.emplace_back("transformer_2");
    return withRandomWanTransformers(goldenFile("wan/variants") / variant, components, scratch, dice);
}

/// With random weights, in the folder "transformer".
void writeTransformer(Scratch& scratch, const Json& config, Network network) {
    const Component dit = withRandomWeights(std::move(network), Random(1));
    TensorMap weights;
    for (const std::string& name : dit.weights->names()) weights[name] = dit.weights->tensor(name);
    scratch.write("transformer/config.json", config.dump());
    saveSafetensors(scratch / "transformer/diffusion_pytorch_model.safetensors", weights);
}

Assignments randomHunyuan(Scratch& scratch, Dice& dice) {
    const fs::path model = goldenFile("hunyuan/model");
    Json config = readJsonFile(model / "transformer/config.json");
    config.update({{"num_attention_heads", dice.between(3, 9)},
                   {"num_layers", dice.between(1, 3)},
                   {"num_single_layers", dice.between(1, 4)}});
    writeTransformer(scratch, config, hunyuan::dit(hunyuan::DitConfig::parse(config)));
    return {"model.path=" + model.string(), "model.components.transformer=transformer"};
}

/// Half of these have a bucket table, under which pictures are packed into larger micro-batches than clips.
Assignments randomOpenSora(Scratch& scratch, Dice& dice) {
    const fs::path model = goldenFile("opensora/model");
    Json config = readJsonFile(model / "config.json");
    config.update({{"hidden_size", 24 * dice.between(1, 3)}, {"mlp_ratio", 4}, {"depth", dice.between(1, 3)}});
    writeTransformer(scratch, config, opensora::dit(opensora::DitConfig::parse(config)));
    Assignments settings{"model.path=" + model.string(), "model.components.transformer=transformer"};
    if (dice.below(2) == 0) return settings;

    int seed = 0;
    for (const fs::path name : {"a.mp4", "b.mp4", "c.png", "d.png", "e.png", "f.png"}) {
        scratch.write("large" / fs::path(name).replace_extension("txt"), "a paper boat");
        writeVideo(scratch / "large" / name, toFrames(Random(++seed).uniform({3, 13, 144, 256}, 1), 8));
    }
    settings.insert(settings.end(),
                    {"data.path=large", "data.bucket_config={ 144p = { 1 = [1.0, 4], 6 = [1.0, 2] } }"});
    return settings;
}

Assignments randomCosyVoice(const std::string& part, Scratch& scratch, Dice& dice) {
    const int version = dice.between(1, 2);
    writeVoiceJob(scratch, version, dice.between(2, 3));
    return {"train.part=" + part, "validation.epochs=0", "validation.every=100"};
}

/// Each family gives the settings that make a job use a small model of its own.
using ModelMaker = std::function<Assignments(Scratch& scratch, Dice& dice)>;
const std::map<std::string, ModelMaker>& families() {
    static const std::map<std::string, ModelMaker> makers{{"wan", randomWan},
                                                          {"wan variants", randomWanVariant},
                                                          {"hunyuan", randomHunyuan},
                                                          {"opensora", randomOpenSora},
                                                          {"cosyvoice llm", std::bind_front(randomCosyVoice, "llm")},
                                                          {"cosyvoice flow", std::bind_front(randomCosyVoice, "flow")}};
    return makers;
}

Assignments randomJob(Dice& dice, int ranks, const Model& model) {
    const bool splitsSequence = model.splitsSequence();
    const bool full = dice.below(2) == 0;
    Assignments job{"train.steps=1",
                    "parallel.devices=cpu:" + std::to_string(ranks),
                    "data.width=" + std::to_string(16 * dice.between(4, 8)),
                    "data.height=" + std::to_string(16 * dice.between(4, 8)),
                    "data.frames=" + dice.pick({"1", "5", "9"}),
                    "train.batch=" + std::to_string(dice.between(1, 6)),
                    "train.precision=" + dice.pick({"fp32", "fp32", "bf16"}),
                    "train.optimizer=" + dice.pick({"adamw", "adamw", "adamw8bit"}),
                    "train.ema_decay=" + dice.pick({"0", "0", "0.9"}),
                    "validation.samples=" + dice.pick({"0", "0", "1"}),
                    "preview.every=" + dice.pick({"0", "0", "1"}),
                    full ? "train.method=full" : "train.base_precision=" + dice.pick({"same", "same", "fp8"})};
    // Whatever is not set here, the planner chooses.
    for (const std::string& lever :
         {"stage=" + dice.pick({"0", "1", "2", "3"}), "checkpointing=" + dice.pick({"none", "selective", "full"}),
          "micro_batch=" + dice.pick({"1", "2", "3"}),
          "sequence=" + std::to_string(splitsSequence && ranks % 2 == 0 ? 2 * dice.between(1, ranks / 2) : 1),
          "offload=" + dice.pick({"[]", "['weights']", "['optimizer']", "['activations']",
                                  "['weights', 'optimizer', 'activations']"})}) {
        if (dice.below(3) > 0) job.push_back("parallel." + lever);
    }
    std::erase_if(job, [&](const std::string& assignment) {
        return !findSetting(assignment.substr(0, assignment.find('='))).appliesTo(model.medium());
    });
    return job;
}

Json planOf(const SmallJob& job, const Assignments& assignments) {
    JobSetup setup = JobSetup::from(job.settings(assignments));
    return planReport(setup.plan(collectSamples(setup.job, *setup.model)), setup.job);
}

double highest(const Json& bytes) {
    return std::ranges::max(bytes.get<std::vector<double>>());
}

}  // namespace

/// Whole jobs on the simulated accelerator, whose cards hold no more than the planner was told.
class PlannerAccuracyTests : public QObject {
    Q_OBJECT

    static constexpr double kWorstError = 0.05;

private Q_SLOTS:
    static void predictionsMatchWhatIsMeasured_data() {
        QTest::addColumn<QString>("family");
        for (const auto& entry : families()) QTest::newRow(entry.first.c_str()) << entry.first.c_str();
    }

    static void predictionsMatchWhatIsMeasured() {
        QFETCH(const QString, family);
        const int cases = qEnvironmentVariableIsSet("DANLU_LONG_TESTS") ? 200
                          : family == "wan"                             ? 24
                          : family.startsWith("cosyvoice")              ? 4
                                                                        : 8;
        std::map<std::string, std::vector<double>> errors;
        for (int seed = 0; seed < cases; ++seed) {
            Dice dice(seed);
            SmallJob job;
            Assignments settings = families().at(family.toStdString())(job.scratch(), dice);
            const int ranks = dice.between(1, 4);
            const JobSetup bare = JobSetup::from(job.settings(settings));
            std::ranges::copy(randomJob(dice, ranks, *bare.model), std::back_inserter(settings));

            // A cap somewhere below what the fastest plan needs, or just that if nothing leaner is allowed.
            const std::int64_t roomy = planOf(job, settings).at("ranks")[0].at("needed_bytes");
            const auto capAt = [&](std::int64_t bytes) {
                return c10::str("parallel.devices=cpu:", ranks, "x", bytes, "B");
            };
            std::int64_t cap = roomy * dice.between(50, 100) / 100;
            settings.push_back(capAt(cap));
            if (planOf(job, settings).at("fits") == false) settings.back() = capAt(cap = roomy);
            std::int64_t pageableBefore = 0;
            std::int64_t pageableInStep = -1;
            job.listener = [&](const Json& event) {
                const std::int64_t before = std::exchange(pageableBefore, simulator::pageableCopies());
                if (event.at("event") == "step") pageableInStep = pageableBefore - before;
            };
            job.train(settings, [&](JobSetup& /*setup*/, PoolOptions& pool) {
                pool = simulatedRanks(ranks);
                simulator::reset(cap);
            });

            const std::string subject = c10::str("seed ", seed, " ", Json(settings).dump());
            QVERIFY2(pageableInStep == 0, subject.c_str());
            for (const Json& warning : job.events("warning")) {
                const bool isAboutClips =
                    warning.at("code") == "start_of_still" || warning.at("code") == "media_enlarged";
                QVERIFY2(isAboutClips, (subject + warning.dump()).c_str());
            }
            const Json phases = job.events("rehearsal").at(0).at("phases");
            for (const auto& [phase, figures] : phases.items()) {
                // Under such a cap the decoder fills the card in trying, so its peak says nothing of the prediction.
                if (phase == "preview") continue;
                double measured = highest(figures.at("peak_bytes"));
                if (phase == "train") measured = std::max(measured, highest(job.column("step", "peak_bytes").at(0)));
                const double error = highest(figures.at("predicted_bytes")) / measured - 1;
                errors[phase].push_back(std::abs(error));
                if (std::abs(error) > kWorstError)
                    qInfo("%s is off by %.3f: %s", phase.c_str(), error, subject.c_str());
            }
        }
        for (const auto& [phase, all] : errors) {
            const double mean = std::reduce(all.begin(), all.end()) / static_cast<double>(all.size());
            qInfo("%s: %zu cases, mean error %.2f%%, worst %.2f%%", phase.c_str(), all.size(), 100 * mean,
                  100 * std::ranges::max(all));
            VERIFY_AT_MOST(mean, 0.02);
            VERIFY_AT_MOST(std::ranges::max(all), kWorstError);
        }
    }

    static void aPreviewWithRoomIsPredicted() {
        const SmallJob job;
        job.train({"model.path=starter", "train.steps=1", "preview.every=1", "preview.width=96", "preview.height=64"},
                  [](JobSetup& /*setup*/, PoolOptions& pool) { pool = simulatedRanks(2); });
        const Json preview = job.events("rehearsal").at(0).at("phases").at("preview");
        VERIFY_AT_MOST(std::abs(highest(preview.at("predicted_bytes")) / highest(preview.at("peak_bytes")) - 1),
                       kWorstError);
    }

    static void encodersAndValidationArePredictedToo() {
        const SmallJob job;
        JobSetup setup = JobSetup::from(job.settings({"model.path=starter", "data.width=96", "data.height=64",
                                                      "parallel.devices=cpu:1", "validation.samples=2"}));
        SampleSet samples = collectSamples(setup.job, *setup.model);
        const Plan plan = setup.plan(samples);
        Session session(simulatedRanks(1), plan.chosen.strategy);
        const auto errorIn = [&](const std::string& phase) {
            std::int64_t peak = 0;
            session.pool().run([&](Rank& rank) {
                peak = rank.peakBytes();
                rank.resetPeak();
            });
            return std::abs(highest(plan.phases().at(phase)) / static_cast<double>(peak) - 1);
        };
        const Progress ignored = [](std::int64_t /*done*/, std::int64_t /*total*/) {};
        const EncodingCache cache(job.output(), *setup.model, at::kFloat);
        cache.addTexts(session.pool(), samples.captions(), ignored);
        VERIFY_AT_MOST(errorIn("encode_text"), kWorstError);
        for (std::vector<Sample>* each : {&samples.training, &samples.validation})
            cache.addMedia(session.pool(), *each, ignored);
        VERIFY_AT_MOST(errorIn("encode_media"), kWorstError);

        const Trainee trainee = traineeFor(setup.job, *setup.model, plan.precision);
        session.load(trainee, setup.job.optimizer);
        session.evaluate(batchOf(SampleSchedule(samples, setup.job.draws, 0).validation(), *setup.model, cache));
        VERIFY_AT_MOST(errorIn("validation"), kWorstError);
    }
};

const Suite<PlannerAccuracyTests> kPlannerAccuracySuite;

}  // namespace danlu::test

#include "planner_accuracy_test.moc"
