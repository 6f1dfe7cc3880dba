#include "dataset/dataset.h"
#include "dataset/media/video_writer.h"
#include "models/families/wan/specimens.h"
#include "runner/acceptance/child_process.h"
#include "runner/acceptance/outcome.h"
#include "runner/training/aside/preview_order.h"
#include "runner/training/training_run.h"
#include "tasks/video/video_generator.h"

namespace danlu::acceptance {
namespace {

constexpr int kJobSteps = 8;
constexpr double kClipRate = 16;
constexpr std::chrono::minutes kLongestSilence(5);

/// A LoRA job on a small Wan and clips of noise, and what comes of it when nothing goes wrong.
class TrialJob {
public:
    explicit TrialJob(const Testbed& testbed) : m_testbed(&testbed) {}

    Json killAndResume() {
        prepare();
        const std::string output = newOutput("killed");
        follow(output, [](const Json& event) { return event.at("event") == "checkpoint"; });
        int resumedFrom = 0;
        const Json last = follow(output, [&](const Json& event) {
            if (event.at("event") == "started") resumedFrom = event.at("from_step");
            return event.at("event") == "finished";
        });
        return verdict(output, last, resumedFrom > 0 && resumedFrom < kJobSteps, {{"resumed_from_step", resumedFrom}});
    }

    /// The plan is made for the whole device, but the allocator gives out less than that plan needs.
    Json runOutOfMemory() {
        prepare();
        const std::string output = newOutput("starved");
        const std::int64_t limit = m_plannedBytes / 100 * 85;
        int replans = 0;
        Json last;
        const auto listen = [&](const Json& event) {
            if (event.value("code", "") == "out_of_memory_replanned") ++replans;
            last = event;
        };
        trainHere(output, Json::object(), listen, {limit});
        return verdict(output, last, replans > 0, {{"replans", replans}, {"limit_bytes", limit}});
    }

    /// Another process draws the last preview again, as it would on an idle card. It has to share the job's device,
    /// since the checks before this one have left no card idle.
    Json previewAside() {
        constexpr int kSteps = 2;
        prepare();
        const JobFolder output(newOutput("previewed"));
        trainHere(output.root(), {{"train.steps", kSteps},
                                  {"train.learning_rate", 0.05},
                                  {"preview.every", kSteps},
                                  {"preview.steps", 2},
                                  {"preview.prompts", Json::array({"noise"})},
                                  {"preview.idle_card", "never"}});
        giveMemoryBack();

        const TensorMap trained = Checkpoint(output.checkpoint(kSteps).root()).weights();
        JobSetup setup = JobSetup::from(JobFile::read(output.jobFile()));
        const SampleSet samples = collectSamples(setup.job, *setup.model);
        const PreviewOrder order(output.previews());
        order.write(PreviewOrder::describe(setup, samples, m_testbed->ranks.front()), trained);
        order.runElsewhere(kLongestSilence, [] {});

        const Tensor drawn = pixelsOfVideo(order.result(0, ".mp4"));
        const double distance = relativeDistance(drawn, pixelsOfVideo(output.preview(kSteps, 0, ".mp4")));
        // Compression turns any difference in rounding into noise of its own, so the limit is that of 16 bits.
        Json result = verdictOn({{"preview", distance}}, at::kBFloat16, *m_testbed);
        if (relativeDistance(drawn, pixelsOfVideo(output.preview(0, 0, ".mp4"))) <= distance)
            result.update({{"passed", false}, {"error", Message{"selftest.preview_untrained"}}});
        return result;
    }

private:
    /// On a GPU, the activations have to outweigh the allocator's rounding and the libraries' workspaces.
    [[nodiscard]] Bucket clipSize() const { return m_testbed->hasGpus() ? Bucket{33, 272, 368} : Bucket{9, 112, 176}; }

    [[nodiscard]] Tensor pixelsOfVideo(const fs::path& video) const {
        return pixelsOf(decodeFrames(video, clipSize(), kClipRate)).to(at::kFloat);
    }

    /// A new pool gives back what earlier checks left cached, which another process needs.
    void giveMemoryBack() const { std::ignore = RankPool(m_testbed->pool(m_testbed->onFirstDevice(1))); }

    [[nodiscard]] fs::path folder() const { return m_testbed->scratch / "job"; }
    [[nodiscard]] fs::path jobFile() const { return folder() / "job.toml"; }
    [[nodiscard]] std::string newOutput(const char* name) const { return (folder() / name).string(); }

    void writeJob() const {
        const Bucket clip = clipSize();
        // What an earlier worker left when it died.
        fs::remove_all(folder());
        wan::writeRandomWan(folder() / "model", wan::smallWanConfigs());
        makeFolder(folder() / "clips");
        for (const std::string name : {"a", "b"}) {
            const Tensor noise = Random(0).at(name).uniform({3, clip.frames, clip.height, clip.width}, 1);
            writeVideo(folder() / "clips" / (name + ".mp4"), toFrames(noise, kClipRate));
            writeFileAtomically(folder() / "clips" / (name + ".txt"), "noise " + name);
        }
        JobFile job(folder());
        job.fill({{"model.path", "model"},
                  {"data.path", "clips"},
                  {"data.width", clip.width},
                  {"data.height", clip.height},
                  {"data.frames", clip.frames},
                  {"train.steps", kJobSteps},
                  {"train.batch", 2},
                  {"train.lora_rank", 8},
                  // So that rounding does not hide a step that was lost or taken twice.
                  {"train.precision", "fp32"},
                  {"train.save_every", 2},
                  {"preview.every", 0},
                  {"parallel.devices", m_testbed->onFirstDevice(1)}});
        writeFileAtomically(jobFile(), job.toToml());
    }

    void prepare() {
        if (m_reference.defined()) return;
        giveMemoryBack();
        writeJob();
        const std::string output = newOutput("undisturbed");
        m_reference = learntIn(output, follow(output, [&](const Json& event) {
                                   if (event.at("event") == "plan") m_plannedBytes = event.at("peak_bytes").at(0);
                                   return event.at("event") == "finished";
                               }));
    }

    /// Runs the job in this process, with other values for some keys. `capacities` limit the ranks' allocators.
    void trainHere(const fs::path& output, const Json& changes, const EventLog::Listener& listener = {},
                   const std::vector<std::int64_t>& capacities = {}) const {
        JobFile file = JobFile::read(jobFile());
        file.set("output", output.string());
        for (const auto& [key, value] : changes.items()) file.set(key, value);
        JobSetup setup = JobSetup::from(std::move(file));
        PoolOptions pool = setup.join({});
        if (!capacities.empty()) pool.capacities = capacities;
        JobChannel channel(output, listener, {});
        runTraining(std::move(setup), pool, channel);
    }

    /// Runs the job up to the event that `isLast` accepts, kills it, and returns that event.
    Json follow(const std::string& output, const std::function<bool(const Json&)>& isLast) const {
        ChildProcess job({"train", jobFile().string(), "--json", "--set", "output=" + Json(output).dump()},
                         m_testbed->scratch);
        while (const std::optional<Json> event = job.next(kLongestSilence)) {
            if (event->value("event", "error") == "error") throw Error(event->value("error", *event).get<Message>());
            if (isLast(*event)) return *event;
        }
        throw Error("selftest.crashed");
    }

    /// The halves of the exported LoRA that began as zeros.
    static Tensor learntIn(const fs::path& output, const Json& finished) {
        std::vector<Tensor> learnt;
        for (const auto& [name, values] : loadSafetensors(output / finished.at("path").get<std::string>())) {
            if (name.find("lora_B") != std::string::npos) learnt.push_back(values.to(at::kFloat).flatten());
        }
        return at::cat(learnt);
    }

    [[nodiscard]] Json verdict(const fs::path& output, const Json& finished, bool wasDisturbed,
                               const Json& facts) const {
        const double distance = relativeDistance(learntIn(output, finished), m_reference);
        Json result = verdictOn({{"lora", distance}}, at::kFloat, *m_testbed);
        result.update(facts);
        if (!wasDisturbed) result.update({{"passed", false}, {"error", Message{"selftest.undisturbed"}}});
        return result;
    }

    const Testbed* m_testbed;
    Tensor m_reference;
    std::int64_t m_plannedBytes = 0;
};

}  // namespace

void addRecoveryChecks(Checks& checks, const Testbed& testbed) {
    const auto job = std::make_shared<TrialJob>(testbed);
    checks.push_back({"recovery", "recovery/kill-and-resume", [job] { return job->killAndResume(); }, "wan"});
    checks.push_back({"recovery", "recovery/out-of-memory", [job] { return job->runOutOfMemory(); }, "wan"});
    checks.push_back({"recovery", "recovery/previews-aside", [job] { return job->previewAside(); }, "wan"});
}

}  // namespace danlu::acceptance
