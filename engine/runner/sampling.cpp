#include "runner/sampling.h"

#include <algorithm>

#include "dataset/video_writer.h"
#include "models/catalogue.h"
#include "plan/planner.h"
#include "train/adapter_file.h"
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

}  // namespace

Bucket sampleToFile(SampleRequest request, const Progress& progress) {
    const bool wantsTensor = request.output.extension() == ".safetensors";
    if (!wantsTensor) checkVideoExtension(request.output);
    std::error_code absent;
    if (fs::is_directory(request.output, absent) || fs::equivalent(request.output, request.lora, absent) ||
        fs::equivalent(request.output, request.noise, absent)) {
        throw InputError("sample_output_taken", {{"path", request.output.string()}});
    }
    if (!std::isfinite(request.strength)) throw InputError("strength_invalid");
    JobFile& file = request.settings;
    const std::unique_ptr<Model> opened = openModel(ModelSource::from(file));
    const VideoModel* model = &opened->as<VideoModel>();
    Tensor noise = request.noise.empty() ? Tensor() : readNoise(request.noise, *model, file);
    fillDefaults(file, model->defaults(false), model->medium());
    const SamplingSettings settings = SamplingSettings::from(file);
    const Bucket size = legalSize(settings, model->geometry());
    if (fs::equivalent(request.output, settings.image, absent)) {
        throw InputError("sample_output_taken", {{"path", request.output.string()}});
    }
    const std::optional<Frames> picture = readStartImage(settings, *model);
    if (!noise.defined()) noise = seededNoise(*model, settings);
    if (noise.sizes().vec() != model->noiseShape(size)) {
        throw InputError(
            "noise_misfit",
            {{"path", request.noise.string()}, {"found", noise.sizes().vec()}, {"wanted", model->noiseShape(size)}});
    }

    const Machine machine = detectMachine();
    const std::string wanted = file.at("parallel.devices");
    const bool wholeCpu = wanted == "auto" && machine.gpus.empty() && !machine.gpuProblem;
    const RankDevice device =
        std::ranges::max(selectDevices(wholeCpu ? "cpu:1" : wanted, machine), {}, &RankDevice::budgetBytes);
    const at::ScalarType type = chooseComputeType(file.at("train.precision"), {device});
    Trainee trainee = pretrained(model->trainable(), model->loss(), {type}, false);
    if (!request.lora.empty()) {
        attachAdapters(trainee, Adapters::of(readAdapterFile(request.lora, *model)), request.strength, false);
    }
    makeFolder(fs::absolute(request.output).parent_path());

    const auto deliver = [&](int, const Tensor& video) {
        if (wantsTensor) return saveSafetensors(request.output, {{"video", video}});
        writeVideo(request.output, toFrames(video, settings.fps));
    };
    RankPool(PoolOptions::forDevices({device}, machine.cores)).run([&](Rank& rank) {
        const std::array texts{settings.prompts.front(), settings.negative};
        const std::vector<TensorMap> encoded = model->encodeTexts(texts, {rank.device, type});
        const TensorMap start = picture ? model->encodeStart(*picture, size.frames, {rank.device, type}) : TensorMap();
        const Strategy strategy{.offloadWeights = !weightsFit(trainee, device)};
        Executor executor(rank, *trainee.network, trainee.parameters, strategy, trainee.source, trainee.loraScale);
        generate({settings, type, noise, {encoded[0]}, encoded[1], progress, deliver, start}, *model, executor, rank);
    });
    return size;
}

}  // namespace danlu
