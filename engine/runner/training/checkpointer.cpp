#include "runner/training/checkpointer.h"

#include "job/course/first_part.h"
#include "protocol/results.h"
#include "runner/course/recipe.h"
#include "runner/course/result_files.h"
#include "runner/exporting.h"
#include "runner/training/resume.h"

namespace danlu {
namespace {

/// ComfyUI's form of a DoRA is made with the norms of the base model's rows.
bool readsBaseToWrite(const Job& job) {
    return job.adapter && job.adapter->kind == AdapterKind::Dora;
}

}  // namespace

Checkpointer::Checkpointer(const PreparedJob& prepared, JobChannel& channel, std::optional<Checkpoint> latest)
    : m_prepared(&prepared), m_channel(&channel), m_store(channel.folder()), m_latest(std::move(latest)) {}

void Checkpointer::restore() const {
    Session& session = m_prepared->deployment.session();
    m_channel->report("load", 0, 1);
    session.load(m_prepared->trainee, m_prepared->job().optimizer);
    if (m_latest) session.run([&](Rank& rank, Trainer& trainer) { m_latest->restore(trainer, rank); });
    m_prepared->modelWatch.requireUnchanged();
    m_channel->report("load", 1, 1);
}

void Checkpointer::fallBack() {
    const PreparedJob& prepared = *m_prepared;
    const int steps = prepared.steps == kEndlessSteps ? 0 : prepared.steps;
    m_latest =
        startRun(prepared.setup, prepared.identity, steps, prepared.deployment.processes(), *m_channel).checkpoint;
}

void Checkpointer::beginSaving(int step, Json notes) {
    finishSaving();
    if (step == savedStep()) return;
    const Processes& processes = m_prepared->deployment.processes();
    Session& session = m_prepared->deployment.session();
    m_channel->report("save", 0, 1);
    notes.update({{"identity", m_prepared->identity},
                  {"provenance", m_prepared->provenance.record()},
                  {"dataset", datasetFingerprint(m_prepared->samples.training)}});
    std::shared_ptr<PartialFolder> folder;
    processes.onLeader("save", [&] {
        reportPruned(m_prepared->room.makeForCheckpoint());
        folder = std::make_shared<PartialFolder>(m_store.folderOf(step));
    });
    // Only rank 0 writes, but every rank sends it its shards.
    std::shared_ptr<SafetensorsWriter> state;
    session.run([&](Rank& rank, Trainer& trainer) {
        if (auto writer = handOverTrainingState(folder ? folder->path() : "", trainer, rank)) state = std::move(writer);
    });
    m_channel->report("save", 1, 1);

    // The job's file is read here, since a command may change it while the other thread runs.
    const auto commit = [this, folder, state, step, prunes = m_prepared->setup.file.has("train.keep_checkpoints"),
                         metadata = adapterMetadata(m_prepared->setup, {step}),
                         record = checkpointRecord(step, session.firstTrainer(), notes)] {
        state->commit();
        return seal(step, *folder, record, metadata, prunes);
    };
    if (processes.count() == 1) {
        m_saving = std::async(std::launch::async, commit);
        return;
    }
    // Processes must agree on their latest checkpoint at every step, so they wait for it.
    processes.onLeader("seal", commit);
    m_latest = Checkpoint(m_store.folderOf(step));
}

Checkpoint Checkpointer::seal(int step, PartialFolder& folder, const Json& record, FileMetadata metadata,
                              bool prunes) const {
    const Job& job = m_prepared->job();
    const Task& task = m_prepared->setup.task;
    const fs::path path = folder.path();
    if (job.adapter)
        task.exporter->writeAdapters({*task.model, m_prepared->trainee, {finalWeights(path)}, std::move(metadata)},
                                     path, false);
    if (readsBaseToWrite(job)) m_prepared->modelWatch.requireUnchanged();
    sealCheckpoint(path, record);
    folder.commit();
    if (prunes) m_store.prune(job.keepCheckpoints, job.exporting.best);
    m_channel->send(CheckpointSaved{step, m_channel->relative(m_store.folderOf(step))});
    return Checkpoint(m_store.folderOf(step));
}

void Checkpointer::finishSaving() {
    if (m_saving.valid()) m_latest = m_saving.get();
}

void Checkpointer::finishSavingIfReady() {
    if (m_saving.valid() && m_saving.wait_for(std::chrono::seconds(0)) == std::future_status::ready) finishSaving();
}

void Checkpointer::reportPruned(const std::vector<int>& steps) const {
    if (steps.empty()) return;
    m_channel->warn({m_prepared->job().adapter ? "states_gave_way" : "checkpoints_gave_way", {{"steps", steps}}});
}

std::vector<Checkpoint> Checkpointer::chooseForExport() const {
    m_channel->report("export", 0, 1);
    reportPruned(m_prepared->room.makeForResult());
    return checkpointsToExport(m_prepared->job().exporting, m_store, m_latest.value());
}

void Checkpointer::handOver(const std::function<double()>& secondsSpent) const {
    const JobSetup& setup = m_prepared->setup;
    const std::vector<Checkpoint> chosen = chooseForExport();
    PartialFolder folder(FirstPart::folderIn(m_channel->folder()));
    m_prepared->writeExport(finetuneOf(setup, m_prepared->trainee, chosen), folder.path());
    m_prepared->modelWatch.requireUnchanged();
    const PartTurn& part = setup.part.value();
    FirstPart{savedStep(), part.name, part.next, m_prepared->identity, secondsSpent()}.writeInto(folder.path());
    std::vector<fs::path> written = visibleFilesIn(folder.path());
    folder.commit();
    for (fs::path& name : written) name = FirstPart::folderIn(m_channel->folder()) / name;
    m_channel->record(written);
    m_channel->report("export", 1, 1);
}

void Checkpointer::publish() const {
    const Job& job = m_prepared->job();
    const Task& task = m_prepared->setup.task;
    const std::vector<Checkpoint> chosen = chooseForExport();
    const Finetune finetune = finetuneOf(m_prepared->setup, m_prepared->trainee, chosen);
    std::vector<fs::path> named;
    const Publication published =
        publishResult(m_channel->folder(), savedStep(), stepsOf(chosen), [&](const fs::path& folder) {
            m_prepared->writeExport(finetune, folder);
            named = addNamedCopies(m_prepared->setup, folder);
            if (!task.exporter->staysAnAdapter(job) || readsBaseToWrite(job)) m_prepared->modelWatch.requireUnchanged();
        });
    for (fs::path& name : named) name = m_channel->relative(m_channel->folder().exported() / name);
    for (const fs::path& file : published.setAside) m_channel->warn({"file_set_aside", {{"path", file.string()}}});
    m_channel->report("export", 1, 1);
    m_channel->send(
        RunFinished{.step = savedStep(),
                    .path = m_channel->relative(task.exporter->resultIn(m_channel->folder().exported(), job)),
                    .fromSteps = stepsOf(chosen),
                    .result = m_channel->relative(published.result.folder),
                    .named = named});
}

}  // namespace danlu
