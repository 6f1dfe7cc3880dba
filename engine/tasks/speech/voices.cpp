#include "tasks/speech/voices.h"

#include "base/error.h"
#include "weights/safetensors.h"

namespace danlu {
namespace {

constexpr std::int64_t kVoicesVersion = 1;

// Names and transcripts are stored as tensors of bytes, so that the file's keys never hold a user's text.
Tensor bytesOf(const std::string& text) {
    return at::tensor(std::vector<std::uint8_t>(text.begin(), text.end()));
}

std::string textOf(const Tensor& bytes) {
    return bytes.numel() == 0 ? "" : std::string(static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes());
}

Voice voiceOfReference(const VoiceChoice& choice, const VoiceModel& model) {
    const Sound sound = decodeSound(choice.reference, 0, kLongestRecordingSeconds + 1);
    if (sound.seconds() > kLongestRecordingSeconds) {
        throw InputError("reference_too_long",
                         {{"path", choice.reference.string()}, {"limit", static_cast<int>(kLongestRecordingSeconds)}});
    }
    const TensorMap encoded = model.encodeRecording(sound);
    return {encoded.at(kSpeakerVector), encoded, choice.referenceText};
}

}  // namespace

std::string mainSpeaker(const SampleSet& samples) {
    std::map<std::string, int> counts;
    for (const Sample& sample : samples.training) ++counts[sample.sound.value().speaker];
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

const Sample* typicalRecording(const SampleSet& samples, const std::string& speaker) {
    constexpr int kBestLength = 6 * kVoiceFramesPerSecond;
    const Sample* best = nullptr;
    for (const std::vector<Sample>* set : {&samples.training, &samples.validation}) {
        for (const Sample& sample : *set) {
            const auto distance = [](const Sample& each) { return std::abs(each.length.value() - kBestLength); };
            if (sample.sound.value().speaker == speaker && (best == nullptr || distance(sample) < distance(*best)))
                best = &sample;
        }
        if (best != nullptr) break;
    }
    return best;
}

void averageSpeakerVectors(SampleSet& samples) {
    std::map<std::string, std::vector<Sample*>> bySpeaker;
    for (std::vector<Sample>* set : {&samples.training, &samples.validation}) {
        for (Sample& sample : *set) bySpeaker[sample.sound.value().speaker].push_back(&sample);
    }
    for (const auto& [speaker, own] : bySpeaker) {
        Tensor sum = at::zeros({}, at::kDouble);
        for (const Sample* sample : own)
            sum = sum + openSafetensors(sample->cached)->tensor(kSpeakerVector).to(at::kDouble);
        const Tensor mean = (sum / std::ssize(own)).to(at::kFloat);
        for (Sample* sample : own) sample->sound.value().speakerVector = mean;
    }
}

Voices voicesOf(const SampleSet& samples) {
    Voices voices;
    for (const std::vector<Sample>* set : {&samples.training, &samples.validation}) {
        for (const Sample& sample : *set) {
            const SampleSound& track = sample.sound.value();
            voices.try_emplace(track.speaker, Voice{track.speakerVector});
        }
    }
    return voices;
}

void saveVoices(const fs::path& file, const Voices& voices) {
    TensorMap tensors{{"version", at::tensor(kVoicesVersion)}};
    int index = 0;
    for (const auto& [name, voice] : voices) {
        const std::string prefix = std::to_string(index++) + ".";
        tensors[prefix + "name"] = bytesOf(name);
        tensors[prefix + "transcript"] = bytesOf(voice.transcript);
        tensors[prefix + "vector"] = voice.vector;
        for (const auto& [key, tensor] : voice.reference) tensors[c10::str(prefix, "reference.", key)] = tensor;
    }
    saveSafetensors(file, tensors);
}

Voices loadVoices(const fs::path& file) try {
    const TensorMap tensors = loadSafetensors(file);
    if (!at::equal(tensors.at("version").to(at::kLong), at::tensor(kVoicesVersion))) {
        throw InputError("voices_unreadable", {{"path", file.string()}});
    }
    Voices voices;
    for (int index = 0; tensors.contains(c10::str(index, ".name")); ++index) {
        const auto own = [&](const char* key) { return tensors.at(c10::str(index, ".", key)); };
        voices[textOf(own("name"))] = {own("vector"), under(tensors, c10::str(index, ".reference.")),
                                       textOf(own("transcript"))};
    }
    return voices;
} catch (const std::out_of_range&) {
    throw InputError("voices_unreadable", {{"path", file.string()}});
}

Voice chooseVoice(const VoiceChoice& choice, const VoiceModel& model, const Voices& trained) {
    if (!choice.reference.empty()) return voiceOfReference(choice, model);
    if (!choice.referenceText.empty()) throw InputError("reference_text_alone");
    Voices known = model.voices();
    // Without its reference, so that what is heard is what was learnt.
    for (const auto& [name, voice] : trained) known[name] = {voice.vector};
    if (known.empty()) throw InputError("speaker_needed");
    const auto chosen =
        known.find(choice.speaker.empty() ? (trained.empty() ? known : trained).begin()->first : choice.speaker);
    if (chosen != known.end()) return chosen->second;
    Json names = Json::array();
    for (const auto& entry : known) names.push_back(entry.first);
    throw InputError("speaker_unknown", {{"name", choice.speaker}, {"choices", names}});
}

}  // namespace danlu
