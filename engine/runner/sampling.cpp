#include "runner/sampling.h"

#include <algorithm>

#include "dataset/media/video_writer.h"
#include "models/catalogue.h"
#include "parallel/ranks/kernel_check.h"
#include "plan/planner.h"
#include "prepare/voices.h"
#include "train/export/adapter_file.h"
#include "train/generation.h"

namespace danlu {
namespace {

/// The file decides the size of the video, unless a size was asked for as well.
Tensor readNoise(const fs::path& file, const VideoModel& model, JobFile& settings) {
    const TensorMap stored = loadSafetensors(file);
    const auto found = stored.find("noise");
    const Shape smallest = model.noiseShape({1, model.geometry().sideMultiple, model.geometry().sideMultiple});
    if (found == stored.end() || found->second.dim() != std::ssize(smallest)) {
        throw InputError("noise_missing", {{"path", file.string()}});
    }
    const Tensor& noise = found->second;
    settings.fill({{"preview.frames", (noise.size(1) - 1) * model.geometry().frameStride + 1},
                   {"preview.height", noise.size(2) / smallest[2] * model.geometry().sideMultiple},
                   {"preview.width", noise.size(3) / smallest[3] * model.geometry().sideMultiple}});
    return noise.to(at::kFloat);
}

/// Activations are small without a backward pass, so weights that leave a third of the device free can stay on it.
bool weightsFit(const Trainee& trainee, const RankDevice& device) {
    std::int64_t bytes = 0;
    for (const std::vector<Parameter>& unit : trainee.parameters) {
        for (const Parameter& parameter : unit) bytes += parameter.bytes();
    }
    return bytes <= device.budgetBytes / 3 * 2;
}

class Sampler {
public:
    Sampler(SampleRequest request, Progress progress)
        : m_request(std::move(request)),
          m_progress(std::move(progress)),
          m_model(openModel(ModelSource::from(m_request.settings))) {}

    Json run() {
        if (m_model->medium() == Medium::Video) return film(m_model->as<VideoModel>());
        if (!m_request.noise.empty()) throw InputError("noise_unused");
        const char* extension = m_model->medium() == Medium::Voice ? ".wav" : ".txt";
        if (m_request.output.extension() != extension) {
            throw InputError("sample_extension", {{"path", m_request.output.string()}, {"extension", extension}});
        }
        return m_model->medium() == Medium::Voice ? speak(m_model->as<VoiceModel>()) : write(m_model->as<TextModel>());
    }

private:
    /// Makes the executor, once the encoders have had the device to themselves.
    using LoadNetwork = std::function<Executor()>;

    SamplingSettings completeSettings() {
        fillDefaults(m_request.settings, m_model->defaults(false), m_model->medium());
        SamplingSettings settings = SamplingSettings::from(m_request.settings);
        std::error_code absent;
        const auto isOutput = [&](const fs::path& input) { return fs::equivalent(m_request.output, input, absent); };
        if (fs::is_directory(m_request.output, absent) ||
            std::ranges::any_of(std::array{m_request.lora, m_request.noise, settings.image, settings.reference},
                                isOutput)) {
            throw InputError("sample_output_taken", {{"path", m_request.output.string()}});
        }
        return settings;
    }

    void onBestDevice(const std::function<void(Rank&, const Placement&, const LoadNetwork&)>& work) const {
        const Machine machine = detectMachine();
        const std::string wanted = m_request.settings.at("parallel.devices");
        const bool wholeCpu = wanted == "auto" && machine.gpus.empty() && !machine.gpuProblem;
        const RankDevice device =
            std::ranges::max(selectDevices(wholeCpu ? "cpu:1" : wanted, machine), {}, &RankDevice::budgetBytes);
        const at::ScalarType type =
            chooseComputeType(m_request.settings.at("train.precision"), {device}, m_model.get());
        Trainee trainee = pretrained(m_model->trainable(), m_model->loss(), {type}, false);
        if (!m_request.lora.empty()) {
            applyAdapters(trainee, readAdapters(m_request.lora, *m_model), m_request.strength);
            std::ranges::for_each(notesOnAdapters(m_request.lora, *m_model), m_request.warn);
        }
        makeFolder(fs::absolute(m_request.output).parent_path());
        const Strategy strategy{.offloadWeights = !weightsFit(trainee, device)};
        PoolOptions options = PoolOptions::forDevices({device}, machine.cores);
        options.onWarning = m_request.warn;
        RankPool pool(options);
        std::ranges::for_each(checkKernels(pool), m_request.warn);
        pool.run([&](Rank& rank) {
            work(rank, {rank.device, type},
                 [&] { return Executor(rank, *trainee.network, trainee.parameters, strategy, trainee.source); });
        });
    }

    void generateSequence(const SamplingSettings& settings,
                          const std::function<void(const RunNetwork&, const Placement&)>& work) const {
        onBestDevice([&](Rank& /*rank*/, const Placement& placement, const LoadNetwork& load) {
            const int usual = m_model->as<SequenceModel>().previewLoad(settings, {at::kMeta}).passes;
            Executor executor = load();
            const Unit result = m_model->result();
            int passes = 0;
            const RunNetwork run = [&](TensorMap inputs) {
                m_progress(std::min(passes++, usual - 1), usual);
                return executor.infer({std::move(inputs)}, result);
            };
            work(run, placement);
            m_progress(usual, usual);
        });
    }

    Json film(const VideoModel& model) {
        const bool wantsTensor = m_request.output.extension() == ".safetensors";
        if (!wantsTensor) checkVideoExtension(m_request.output);
        Tensor noise = m_request.noise.empty() ? Tensor() : readNoise(m_request.noise, model, m_request.settings);
        const SamplingSettings settings = completeSettings();
        const Bucket size = legalSize(settings, model.geometry());
        const std::optional<Frames> picture = readStartImage(settings, model);
        if (!noise.defined()) noise = seededNoise(model, settings);
        if (noise.sizes().vec() != model.noiseShape(size)) {
            throw InputError("noise_misfit", {{"path", m_request.noise.string()},
                                              {"found", noise.sizes().vec()},
                                              {"wanted", model.noiseShape(size)}});
        }
        const auto deliver = [&](int, const Tensor& video) {
            if (wantsTensor) return saveSafetensors(m_request.output, {{"video", video}});
            writeVideo(m_request.output, toFrames(video, settings.fps));
        };
        onBestDevice([&](Rank& rank, const Placement& placement, const LoadNetwork& load) {
            const std::array texts{settings.prompts.front(), settings.negative};
            const std::vector<TensorMap> encoded = model.encodeTexts(texts, placement);
            const TensorMap start = picture ? model.encodeStart(*picture, size.frames, placement) : TensorMap();
            Executor executor = load();
            generate({settings, placement.type, noise, {encoded[0]}, encoded[1], m_progress, deliver, start}, model,
                     executor, rank);
        });
        return {{"width", size.width}, {"height", size.height}, {"frames", size.frames}};
    }

    Json speak(const VoiceModel& model) {
        const SamplingSettings settings = completeSettings();
        const fs::path trained = m_request.jobFolder / kVoicesFile;
        const bool hasTrained = !m_request.jobFolder.empty() && fs::exists(trained);
        const Voice voice = chooseVoice(settings, model, hasTrained ? loadVoices(trained) : Voices());
        Sound sound;
        generateSequence(settings, [&](const RunNetwork& run, const Placement& placement) {
            sound = model.speak(run, settings.prompts.front(), voice, settings, placement);
        });
        writeWav(m_request.output, sound);
        return {{"seconds", sound.seconds()}, {"rate", sound.rate}};
    }

    Json write(const TextModel& model) {
        const SamplingSettings settings = completeSettings();
        const Turn prompt{promptRole(m_request.settings, model), settings.prompts.front()};
        std::string text;
        generateSequence(settings, [&](const RunNetwork& run, const Placement& placement) {
            text = model.write(run, prompt, settings, placement);
        });
        writeFileAtomically(m_request.output, text);
        return {{"text", text}};
    }

    SampleRequest m_request;
    Progress m_progress;
    std::unique_ptr<Model> m_model;
};

}  // namespace

Json sampleToFile(SampleRequest request, const Progress& progress) {
    if (!std::isfinite(request.strength)) throw InputError("strength_invalid");
    return Sampler(std::move(request), progress).run();
}

}  // namespace danlu
