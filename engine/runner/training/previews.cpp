#include "runner/training/previews.h"

#include <fmt/format.h>

#include "dataset/media/video_writer.h"
#include "job/safekeeping.h"
#include "train/generation.h"
#include "train/sequence_generation.h"

namespace danlu {
namespace {

constexpr const char* kReferenceFile = "previews/reference.wav";

std::vector<std::string> captionsFor(const SamplingSettings& settings) {
    std::vector<std::string> texts = settings.prompts;
    texts.push_back(settings.negative);
    return texts;
}

TensorMap encodedStart(const SamplingSettings& settings, const VideoModel& model, const EncodingCache& cache,
                       RankPool& pool) {
    const std::optional<Frames> picture = readStartImage(settings, model);
    return picture ? cache.addStart(pool, *picture, legalSize(settings, model.geometry()).frames) : TensorMap();
}

/// Null if the whole dataset has gone.
const Sample* firstStillThere(const SampleSet& samples) {
    const auto found = std::ranges::find_if(samples.training, nameIsTaken, &Sample::path);
    return found == samples.training.end() ? nullptr : &*found;
}

}  // namespace

void completePreviews(JobSetup& setup, const SampleSet& samples) {
    SamplingSettings& settings = setup.job.preview;
    const Medium medium = setup.model->medium();
    // Speech and text that were trained on could be known by heart.
    const bool wantsUnseen = medium != Medium::Video && !samples.validation.empty();
    const Sample& example = (wantsUnseen ? samples.validation : samples.training).front();
    if (settings.prompts.empty()) settings.prompts = {example.caption};
    if (medium == Medium::Text) {
        setup.file.fill({{"preview.form", example.isConversation ? "reply" : "continuation"}});
    } else if (medium == Medium::Voice) {
        if (settings.speaker.empty()) settings.speaker = mainSpeaker(samples);
        setup.file.fill({{"preview.speaker", settings.speaker}});
    } else if (!settings.image.empty()) {
        readStartImage(settings, setup.model->as<VideoModel>());
    } else if (setup.model->as<VideoModel>().startImage() == StartImage::Required) {
        settings.image = example.path;
    }
}

SamplingSettings Previews::wanted() const {
    SamplingSettings settings = m_setup->job.preview;
    if (settings.image.empty() || m_setup->file.has("preview.image")) return settings;
    if (const Sample* sample = firstStillThere(*m_samples)) settings.image = sample->path;
    return settings;
}

std::vector<std::string> Previews::texts() const {
    return captionsFor(wanted());
}

void Previews::prepare(RankPool& pool) const {
    if (model().medium() == Medium::Video) encodedStart(wanted(), model().as<VideoModel>(), *m_cache, pool);
    if (model().medium() == Medium::Voice) chooseVoice(wanted(), model().as<VoiceModel>(), *m_voices);
}

Previews::Task Previews::videoTask(const SamplingSettings& settings, RankPool& pool, const FileOf& fileOf,
                                   const Progress& progress) const {
    const auto& video = model().as<VideoModel>();
    m_cache->addTexts(pool, captionsFor(settings), m_channel->progressOf("encode_text"));
    const auto deliver = [fileOf, fps = settings.fps](int prompt, const Tensor& frames) {
        if (fileOf) writeVideo(fileOf(prompt), toFrames(frames, fps));
    };
    Generation generation{.settings = settings,
                          .computeType = m_cache->type(),
                          .noise = seededNoise(video, settings),
                          .negative = m_cache->text(settings.negative),
                          .progress = progress,
                          .deliver = deliver,
                          .start = encodedStart(settings, video, *m_cache, pool)};
    for (const std::string& prompt : settings.prompts) generation.prompts.push_back(m_cache->text(prompt));
    return
        [generation, &video](Rank& rank, Trainer& trainer) { generate(generation, video, trainer.executor(), rank); };
}

Previews::Task Previews::taskFor(const SamplingSettings& settings, RankPool& pool, const FileOf& fileOf) const {
    const Progress progress = fileOf ? m_channel->progressOf("preview") : [](std::int64_t, std::int64_t) {};
    if (model().medium() == Medium::Video) return videoTask(settings, pool, fileOf, progress);
    const bool speaks = model().medium() == Medium::Voice;
    const Voice voice = speaks ? chooseVoice(settings, model().as<VoiceModel>(), *m_voices) : Voice();
    return [=, this](Rank& rank, Trainer& trainer) {
        const Placement placement{rank.device, m_cache->type()};
        const auto generateOne = [&](int index, const RunNetwork& run) {
            const std::string& prompt = settings.prompts[index];
            if (speaks) {
                const Sound sound = model().as<VoiceModel>().speak(run, prompt, voice, settings, placement);
                if (fileOf) writeWav(fileOf(index), sound);
                return;
            }
            const Turn turn{promptRole(m_setup->file, model().as<TextModel>()), prompt};
            const std::string text = model().as<TextModel>().write(run, turn, settings, placement);
            if (fileOf) writeFileAtomically(fileOf(index), text);
        };
        generateSequences(static_cast<int>(settings.prompts.size()), generateOne, model(), trainer.executor(), rank,
                          progress);
    };
}

void Previews::rehearse(Session& session) const {
    constexpr int kFewTokens = 4;
    SamplingSettings settings = wanted();
    settings.steps = 1;
    settings.maxTokens = kFewTokens;
    settings.prompts.resize(1);
    session.measure(taskFor(settings, session.pool(), {}));
}

void Previews::writeReference() const {
    const fs::path file = m_channel->folder().root() / kReferenceFile;
    if (!wanted().reference.empty()) return writeWav(file, decodeSound(wanted().reference));
    const Sample* typical = typicalRecording(*m_samples, wanted().speaker);
    if (typical == nullptr || !nameIsTaken(typical->path)) typical = firstStillThere(*m_samples);
    const Sample& sample = typical != nullptr ? *typical : m_samples->training.front();
    writeWav(file, decodeSound(sample.path, sample.startSeconds, sample.seconds));
}

Json Previews::detailsOf(const fs::path& preview) const {
    if (model().medium() == Medium::Text) return {{"text", readFile(preview)}};
    if (model().medium() == Medium::Voice) {
        return {{"seconds", decodeSound(preview).seconds()}, {"reference", kReferenceFile}};
    }
    const Bucket size = legalSize(wanted(), model().geometry());
    return {{"width", size.width}, {"height", size.height}, {"frames", size.frames}, {"fps", wanted().fps}};
}

void Previews::make(int step, Session& session) const try {
    const Medium medium = model().medium();
    const char* extension = medium == Medium::Video ? "mp4" : medium == Medium::Voice ? "wav" : "txt";
    const auto fileOf = [&](int index) {
        makeFolder(m_channel->folder().previews());
        return m_channel->folder().previews() / fmt::format("step-{:06}-{}.{}", step, index, extension);
    };
    std::vector<fs::path> files;
    files.reserve(wanted().prompts.size() + 1);
    for (int index = 0; index < std::ssize(wanted().prompts); ++index) files.push_back(fileOf(index));
    if (medium == Medium::Voice) files.push_back(m_channel->folder().root() / kReferenceFile);
    session.pool().processes().onLeader("preview", [&] {
        for (const fs::path& file : files) m_channel->makeWayFor(file);
    });
    try {
        session.run(taskFor(wanted(), session.pool(), fileOf));
    } catch (const std::exception&) {
        // Those that were done before a stop are Danlu's all the same.
        m_channel->record(files);
        throw;
    }
    if (!session.pool().processes().leads()) return;
    m_channel->record(files);
    if (medium == Medium::Voice) {
        writeReference();
        m_channel->record({files.back()});
    }
    for (int index = 0; index < std::ssize(wanted().prompts); ++index) {
        Json event{{"medium", nameOf(medium)}, {"prompt", wanted().prompts[index]}, {"index", index}};
        event.update(detailsOf(fileOf(index)));
        m_channel->announce("preview", step, fileOf(index), event);
    }
} catch (const Stopped&) {
    throw;
} catch (const std::exception& error) {
    m_channel->warn(Message{"preview_failed", {{"step", step}, {"cause", describe(error)}}});
}

}  // namespace danlu
