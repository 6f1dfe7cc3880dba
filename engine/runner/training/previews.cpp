#include "runner/training/previews.h"
#include "job/safekeeping.h"

namespace danlu {

GenerationRequest Previews::request() const {
    return {.settings = &m_setup->file,
            .prompts = m_setup->job.previewPrompts,
            .computeType = m_cache->type(),
            .jobFolder = m_channel->folder().root(),
            .samples = m_samples,
            .cache = m_cache,
            .encodingProgress = m_channel->progressOf("encode_text")};
}

void Previews::rehearse(Session& session) const {
    GenerationRequest brief = request();
    brief.isBrief = true;
    brief.prompts.resize(1);
    const Generation generation = generator().prepare(brief, session.pool());
    session.measure([&](Rank& rank, Trainer& trainer) {
        generation.run(rank, trainer.executor(), {}, [](std::int64_t /*done*/, std::int64_t /*total*/) {});
    });
}

void Previews::write(const Generation& generation, const std::vector<fs::path>& files, Session& session) const {
    makeFolder(m_channel->folder().previews());
    session.pool().processes().onLeader("preview", [&] {
        // Making one removes the copies of the adapter that a killed run has left for an idle card.
        const PartialFolder sweep(m_channel->folder().previews());
        for (const fs::path& file : files) m_channel->makeWayFor(file);
    });
    const Progress progress = m_channel->progressOf("preview");
    try {
        session.run([&](Rank& rank, Trainer& trainer) {
            generation.run(rank, trainer.executor(), [&](int prompt) { return files[prompt]; }, progress);
        });
    } catch (const std::exception&) {
        // Those that were done before a stop are Danlu's all the same.
        m_channel->record(files);
        throw;
    }
    m_channel->record(files);
}

void Previews::useWeightsOf(const Model& model, Session& session) const {
    Job job = m_setup->job;
    if (job.adapter) job.adapter->initial.clear();
    const Trainee trainee = traineeFor(job, model, {m_cache->type(), job.baseFormat.value_or(BaseFormat::Dense)},
                                       &m_setup->model->trainable());
    session.run([&](Rank& /*rank*/, Trainer& trainer) {
        trainer.executor().weights().refillFrozen(trainee.parameters, trainee.source);
    });
}

void Previews::make(int step, Session& session) const {
    makeOrWarn(step, session);
    // Training must not go on with the twin's weights, so a failure here ends the run.
    if (m_setup->turboTwin) useWeightsOf(*m_setup->model, session);
}

bool Previews::areMade(int step) const {
    return nameIsTaken(m_channel->folder().preview(step, 0, generator().extension()));
}

std::vector<fs::path> Previews::filesOf(int step, std::size_t prompts) const {
    std::vector<fs::path> files(prompts);
    for (int index = 0; fs::path& file : files)
        file = m_channel->folder().preview(step, index++, generator().extension());
    return files;
}

void Previews::announce(int step, const std::vector<std::string>& prompts, const Generation& generation) const {
    const std::vector<fs::path> files = filesOf(step, prompts.size());
    PreviewSaved event{.step = step, .medium = m_setup->model->medium()};
    if (generation.reference) {
        m_channel->keep(*generation.reference);
        event.reference = m_channel->relative(generation.reference->path);
    }
    for (; event.index < std::ssize(prompts); ++event.index) {
        event.prompt = prompts[event.index];
        event.file = generation.describe(files[event.index]);
        event.file.path = m_channel->relative(event.file.path);
        m_channel->send(event);
    }
}

void Previews::adopt(int step, const std::vector<std::string>& prompts, const Generation& generation,
                     const std::vector<fs::path>& made) const {
    for (std::size_t index = 0; const fs::path& file : filesOf(step, prompts.size())) {
        m_channel->makeWayFor(file);
        fs::rename(made.at(index++), file);
        m_channel->record({file});
    }
    announce(step, prompts, generation);
}

void Previews::makeOrWarn(int step, Session& session) const try {
    const std::vector<std::string>& prompts = m_setup->job.previewPrompts;
    const Generation generation = prepare(session.pool());
    if (m_setup->turboTwin) useWeightsOf(*m_setup->turboTwin, session);
    write(generation, filesOf(step, prompts.size()), session);
    if (session.pool().processes().leads()) announce(step, prompts, generation);
} catch (const Stopped&) {
    throw;
} catch (const std::exception& error) {
    m_channel->warn(Message{"preview_failed", {{"step", step}, {"cause", describe(error)}}});
}

}  // namespace danlu
