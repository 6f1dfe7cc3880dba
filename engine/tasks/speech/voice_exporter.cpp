#include "base/error.h"
#include "tasks/speech/speech_task.h"
#include "tasks/speech/voices.h"

namespace danlu {
namespace {

/// Gives the recording that `export.reference` names to its speaker. Of a recording that was split, it takes one part.
void addExportReference(Voices& voices, const Job& job, const VoiceModel& model) {
    const fs::path& chosen = job.exporting.reference;
    if (chosen.empty()) return;
    const SampleSet samples = collectSamples(job, model);
    for (const std::vector<Sample>* set : {&samples.training, &samples.validation}) {
        for (const Sample& sample : *set) {
            const SampleSound& track = sample.sound.value();
            std::error_code absent;
            if (!fs::equivalent(sample.path, chosen, absent) || !voices.contains(track.speaker)) continue;
            Voice& voice = voices.at(track.speaker);
            voice = {voice.vector, model.encodeRecording(decodeSound(sample.path, sample.startSeconds, track.seconds)),
                     sample.caption, true};
            return;
        }
    }
    throw InputError("export.reference_unknown", {{"path", chosen.string()}});
}

/// Always writes a complete model folder, since the makers' code has no way to load an adapter.
class VoiceExporter final : public Exporter {
public:
    explicit VoiceExporter(const VoiceModel& model)
        : Exporter(model, {.keepsAdapters = false, .reservesWholeModel = true, .holdsFrozenNetworks = true}),
          m_voiceModel(&model) {}

    [[nodiscard]] std::vector<SideFile> sideFiles(const SampleSet& samples, const JobFolder& folder) const override {
        return {{folder.voices(), [voices = voicesOf(samples)](const fs::path& file) { saveVoices(file, voices); }}};
    }

    void writeModel(const fs::path& folder, const ValueSource& weights) const override {
        m_voiceModel->writeFolder(folder, weights, {});
    }

protected:
    [[nodiscard]] WriteExport prepareModel(const Job& job, const JobFolder& folder) const override {
        Voices voices = loadVoices(folder.voices());
        addExportReference(voices, job, *m_voiceModel);
        return [model = m_voiceModel, voices = std::move(voices)](const Finetune& finetune, const fs::path& target) {
            model->writeFolder(target, std::bind_front(&Finetune::merged, &finetune), voices);
        };
    }

private:
    const VoiceModel* m_voiceModel;
};

}  // namespace

std::unique_ptr<Exporter> makeVoiceExporter(const VoiceModel& model) {
    return std::make_unique<VoiceExporter>(model);
}

}  // namespace danlu
