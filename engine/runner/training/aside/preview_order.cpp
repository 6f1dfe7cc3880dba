#include "runner/training/aside/preview_order.h"

#include <c10/util/ScopeExit.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <thread>

#include "base/installation.h"
#include "dataset/cache_folders.h"
#include "models/catalogue.h"
#include "parallel/ranks/kernel_check.h"
#include "plan/compute_type.h"
#include "runner/turbo_twin.h"
#include "weights/safetensors.h"

namespace danlu {
namespace {

constexpr std::chrono::milliseconds kWorkerPoll{50};

/// Not by fork, which would copy the ranks' pinned RAM.
pid_t spawnWorker(const fs::path& order) {
    std::string program = (programFolder() / "danlu-cli").string();
    std::string command = "make-previews";
    std::string folder = order.string();
    const std::array<char*, 4> arguments{program.data(), command.data(), folder.data(), nullptr};
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    // In a group of its own, it does not hear the Ctrl-C that asks the job to stop.
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t worker = 0;
    const int error = ::posix_spawn(&worker, program.c_str(), &actions, &attributes, arguments.data(), environ);
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category(), program);
    return worker;
}

void killWorker(pid_t worker) {
    ::kill(worker, SIGKILL);
    // One that is stuck in the driver may never end.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (::waitpid(worker, nullptr, WNOHANG) == 0 && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(kWorkerPoll);
}

/// The job gets the cores first, and keeps the RAM if that runs out.
void yieldToTheJob() {
    constexpr int kNiceness = 10;
    ::setpriority(PRIO_PROCESS, 0, kNiceness);
    std::ofstream("/proc/self/oom_score_adj") << 1000;
}

}  // namespace

Json PreviewOrder::describe(const JobSetup& setup, const SampleSet& samples, const RankDevice& card) {
    return {{"release", programVersion()},
            {"parent", ::getpid()},
            {"settings", setup.file.values()},
            {"prompts", setup.job.previewPrompts},
            {"helper_lora", setup.job.helperLora ? Json(setup.job.helperLora->string()) : Json()},
            {"first_sample", firstStillThere(samples).path.string()},
            {"device", card.kind == RankDevice::Kind::Gpu ? card.selector : "cpu"}};
}

void PreviewOrder::write(const Json& description, const TensorMap& trainedWeights) const {
    saveSafetensors(weightsFile(), trainedWeights);
    writeFileAtomically(descriptionFile(), toLine(description));
}

fs::path PreviewOrder::result(int prompt, const std::string& extension) const {
    return m_folder / (std::to_string(prompt) + extension);
}

void PreviewOrder::runElsewhere(std::chrono::duration<double> limit, const std::function<void()>& check) const {
    check();
    const pid_t worker = spawnWorker(m_folder);
    auto killer = c10::make_scope_exit([worker] { killWorker(worker); });
    int status = 0;
    // Counting wake-ups, not clock time, keeps a suspended machine from using the limit up.
    for (std::chrono::milliseconds waited{}; ::waitpid(worker, &status, WNOHANG) == 0; waited += kWorkerPoll) {
        check();
        if (waited > limit) throw Error("preview_worker_lost");
        std::this_thread::sleep_for(kWorkerPoll);
    }
    killer.release();
    if (fs::exists(failureFile())) throw Error(readJsonFile(failureFile()).get<Message>());
    if (!WIFEXITED(status) || WEXITSTATUS(status) != 0) throw Error("preview_worker_lost");
}

void PreviewOrder::carryOut() const {
    const Json description = readJsonFile(descriptionFile());
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    // The job may have died before that took effect, or Danlu have been upgraded while it ran.
    if (description.at("parent") != ::getppid() || description.at("release") != programVersion())
        throw Error("preview_worker_lost");
    yieldToTheJob();
    try {
        makePreviews(description);
    } catch (const std::exception& error) {
        writeFileAtomically(failureFile(), toLine(danlu::describe(error)));
        throw;
    }
}

void PreviewOrder::makePreviews(const Json& description) const {
    JobFile settings;
    settings.fill(description.at("settings"));
    Job job = Job::from(settings);
    if (job.adapter) job.adapter->initial.clear();
    if (const Json& helper = description.at("helper_lora"); !helper.is_null())
        job.helperLora = helper.get<std::string>();
    const std::unique_ptr<Model> model = openModel(ModelSource::from(settings));
    const std::unique_ptr<Model> twin = openTurboTwin(settings, *model);
    const Task task = taskFor(*model);
    const std::vector<RankDevice> card = selectDevices(description.at("device").get<std::string>(), detectMachine());
    const Precision precision{chooseComputeType(job.precision, card), job.baseFormat.value_or(BaseFormat::Dense),
                              job.products.value_or(Products::Same)};
    const Trainee trainee = traineeFor(job, twin ? *twin : *model, precision, twin ? &model->trainable() : nullptr);
    const std::shared_ptr<const TensorSource> trained = openSafetensors(weightsFile());
    const ValueSource source = [&](const std::string& name) {
        return trained->contains(name) ? trained->tensor(name) : trainee.source(name);
    };

    RankPool pool(PoolOptions::forDevices(card, 1));
    std::ignore = checkKernels(pool);
    // The job has left all that needs an encoder in the cache.
    const EncodingCache cache(encodedFolder(), precision.compute);
    SampleSet samples;
    samples.training.emplace_back().path = description.at("first_sample").get<std::string>();
    const Progress unheard = [](std::int64_t /*done*/, std::int64_t /*total*/) {};
    const Generation generation = task.generator->prepare({.settings = &settings,
                                                           .prompts = description.at("prompts"),
                                                           .computeType = precision.compute,
                                                           .jobFolder = job.output,
                                                           .samples = &samples,
                                                           .cache = &cache,
                                                           .encodingProgress = unheard},
                                                          pool);
    pool.run([&](Rank& rank) {
        Executor executor(rank, *trainee.network, trainee.parameters, {}, source);
        generation.run(
            rank, executor, [&](int prompt) { return result(prompt, task.generator->extension()); }, unheard);
    });
}

}  // namespace danlu
