#include "job/job_folder.h"
#include "job/safekeeping.h"
#include "tasks/sequence_generation.h"
#include "tasks/speech/speech_task.h"
#include "tasks/speech/voices.h"

namespace danlu {
namespace {

SpeechSampling speechSamplingOf(const JobFile& file, const std::vector<std::string>& prompts) {
    const Json& values = file.values();
    return {.prompts = prompts,
            .steps = values.value("preview.steps", 0),
            .guidance = values.value("preview.guidance", 0.0),
            .seed = file.at("preview.seed"),
            .maxTokens = values.value("preview.max_tokens", 0),
            .reference = values.value("preview.reference", "")};
}

std::string speakerOf(const GenerationRequest& request) {
    const std::string named = request.settings->values().value("preview.speaker", "");
    return named.empty() && request.samples != nullptr ? mainSpeaker(*request.samples) : named;
}

VoiceChoice voiceChoiceOf(const GenerationRequest& request) {
    const Json& values = request.settings->values();
    return {values.value("preview.reference", ""), values.value("preview.reference_text", ""), speakerOf(request)};
}

Voices trainedVoices(const GenerationRequest& request) {
    if (request.samples != nullptr) return voicesOf(*request.samples);
    const fs::path file = JobFolder(request.jobFolder).voices();
    return !request.jobFolder.empty() && fs::exists(file) ? loadVoices(file) : Voices();
}

/// The recording that a job's previews are compared with: the one that they carry on from, or else one of the
/// speaker's.
Sound soundToCompareWith(const fs::path& reference, const SampleSet& samples, const std::string& speaker) {
    if (!reference.empty()) return decodeSound(reference);
    const Sample* typical = typicalRecording(samples, speaker);
    const Sample& sample = typical != nullptr && nameIsTaken(typical->path) ? *typical : firstStillThere(samples);
    return decodeSound(sample.path, sample.startSeconds, sample.sound.value().seconds);
}

class SpeechGenerator final : public Generator {
public:
    explicit SpeechGenerator(const VoiceModel& model) : Generator(".wav"), m_model(&model) {}

    std::string completeSettings(JobFile& settings, const SampleSet& samples) const override {
        settings.fill({{"preview.speaker", mainSpeaker(samples)}});
        return unseenSample(samples).caption;
    }

    void check(const GenerationRequest& request) const override {
        // A reference recording has to be encoded, which is not worth doing twice.
        if (!request.settings->has("preview.reference"))
            std::ignore = chooseVoice(voiceChoiceOf(request), *m_model, trainedVoices(request));
    }

    Generation prepare(const GenerationRequest& request, RankPool& /*pool*/) const override {
        SpeechSampling settings = speechSamplingOf(*request.settings, request.prompts);
        if (request.isBrief) {
            settings.steps = 1;
            settings.maxTokens = kBriefTokens;
        }
        const VoiceChoice choice = voiceChoiceOf(request);
        const auto speak = [model = m_model, settings, voice = chooseVoice(choice, *m_model, trainedVoices(request))](
                               const std::string& prompt, const RunNetwork& run, const Placement& placement,
                               const fs::path& file) {
            const Sound sound = model->speak(run, prompt, voice, settings, placement);
            if (!file.empty()) writeWav(file, sound);
        };
        Generation generation = generateSequences(*m_model, request, loadOf(settings), speak);
        generation.describe = [](const fs::path& file) {
            const Sound sound = decodeSound(file);
            return GeneratedFile{.path = file, .sound = SoundFacts{sound.seconds(), sound.rate}};
        };
        if (request.samples == nullptr) return generation;
        const auto writeReference = [reference = settings.reference, samples = request.samples,
                                     speaker = speakerOf(request)](const fs::path& file) {
            writeWav(file, soundToCompareWith(reference, *samples, speaker));
        };
        generation.reference = SideFile{JobFolder(request.jobFolder).previewReference(), writeReference};
        return generation;
    }

    [[nodiscard]] GenerationOutline outline(const JobFile& settings,
                                            const std::vector<std::string>& prompts) const override {
        return outlineSequences(*m_model, prompts.size(), loadOf(speechSamplingOf(settings, prompts)));
    }

private:
    [[nodiscard]] LoadOfPreview loadOf(const SpeechSampling& settings) const {
        return std::bind_front(&VoiceModel::previewLoad, m_model, settings);
    }

    const VoiceModel* m_model;
};

}  // namespace

std::unique_ptr<Generator> makeSpeechGenerator(const VoiceModel& model) {
    return std::make_unique<SpeechGenerator>(model);
}

}  // namespace danlu
