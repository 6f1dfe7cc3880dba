#include "tasks/video/video_generator.h"

#include <limits>

#include "base/error.h"
#include "base/words.h"
#include "dataset/media/video_writer.h"
#include "prepare/size_shift.h"
#include "prepare/trigger_word.h"
#include "tasks/video/denoising.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

/// The `sample` command writes the decoded values themselves to a file of this kind, to compare with other programs.
constexpr const char* kTensorExtension = ".safetensors";
constexpr const char* kSoundNoise = "sound_noise";

Tensor readNoise(const fs::path& file, const VideoModel& model) {
    const TensorMap stored = loadSafetensors(file);
    const auto found = stored.find("noise");
    const int side = model.geometry().sideMultiple;
    if (found == stored.end() || found->second.dim() != std::ssize(model.noiseShape({1, side, side})))
        throw InputError("noise_missing", {{"path", file.string()}});
    return found->second.to(at::kFloat);
}

/// The length of a video whose latents have so many frames.
int framesOfLatents(const VideoModel& model, std::int64_t latents) {
    const Geometry geometry = model.geometry();
    const auto latentsOf = [&](int frames) {
        return model.noiseShape({frames, geometry.sideMultiple, geometry.sideMultiple})[1];
    };
    const std::int64_t fewest = latentsOf(geometry.shortestClip);
    if (latents < fewest) return 1;
    const std::int64_t perStride = latentsOf(geometry.shortestClip + geometry.frameStride) - fewest;
    return static_cast<int>(
        std::min<std::int64_t>(geometry.shortestClip + (latents - fewest) / perStride * geometry.frameStride,
                               std::numeric_limits<int>::max()));
}

std::string checksumOfPixels(const Frames& picture) {
    return checksumOf(std::string(picture.rgb_THWC.begin(), picture.rgb_THWC.end()));
}

bool takesSound(const fs::path& file) {
    return file.extension() == kTensorExtension || canHoldSound(file);
}

void writeGenerated(const fs::path& file, const VideoModel& model, const Tensor& video, const Tensor& sound,
                    double fps) {
    if (file.extension() == kTensorExtension) {
        TensorMap tensors{{"video", video}};
        if (sound.defined()) tensors["sound"] = sound;
        return saveSafetensors(file, tensors);
    }
    if (!sound.defined()) return writeVideo(file, toFrames(video, fps));
    const StereoSound stereo = toStereoSound(sound, model.soundCodec()->rate());
    writeVideo(file, toFrames(video, fps), &stereo);
}

class VideoGenerator final : public Generator {
public:
    VideoGenerator(const VideoModel& model, LazyVideoEncodings encodings)
        : Generator(model.medium() == Medium::Image ? ".png" : ".mp4"),
          m_model(&model),
          m_encodings(std::move(encodings)) {}

    [[nodiscard]] Json defaultsFor(const SampleSet& samples) const override {
        const bool allStills =
            std::ranges::all_of(samples.training, [](const Sample& each) { return each.bucket.frames == 1; });
        // Where the first frame is given, a still preview would show nothing else.
        return allStills && !needsStart() && !makesStills() ? Json{{"preview.frames", 1}} : Json::object();
    }

    std::string completeSettings(JobFile& settings, const SampleSet& samples) const override {
        if (settings.has("preview.image")) std::ignore = readStartImage({.settings = &settings});
        return samples.training.front().caption;
    }

    void acceptFiles(const fs::path& output, const fs::path& noise, JobFile& settings) const override {
        if (output.extension() != kTensorExtension) checkVideoExtension(output);
        if (noise.empty()) return;
        // The noise decides the size of the video, unless a size was asked for as well.
        const Tensor stored = readNoise(noise, *m_model);
        const Geometry geometry = m_model->geometry();
        const Shape smallest = m_model->noiseShape({1, geometry.sideMultiple, geometry.sideMultiple});
        if (!makesStills()) settings.fill({{"preview.frames", framesOfLatents(*m_model, stored.size(1))}});
        settings.fill({{"preview.height", stored.size(2) / smallest[2] * geometry.sideMultiple},
                       {"preview.width", stored.size(3) / smallest[3] * geometry.sideMultiple}});
    }

    [[nodiscard]] std::vector<std::string> captionsOf(const GenerationRequest& request) const override {
        std::vector<std::string> captions = request.prompts;
        captions.push_back(request.settings->values().value("preview.negative", ""));
        const std::string trigger(words::trimmed(request.settings->values().value("train.trigger_word", "")));
        for (std::string& caption : captions) caption = withTriggerFilledIn(std::move(caption), trigger);
        return captions;
    }

    void check(const GenerationRequest& request) const override {
        std::ignore = readStartImage(request);
        if (!request.noise.empty()) std::ignore = noiseFor(request, samplingOf(*request.settings));
        if (request.warn && m_model->soundCodec() != nullptr && !takesSound(request.output))
            request.warn({"sample_without_sound", {{"path", request.output.string()}}});
    }

    Generation prepare(const GenerationRequest& request, RankPool& pool) const override {
        VideoSampling settings = samplingOf(*request.settings);
        if (request.isBrief) settings.steps = 1;
        const std::optional<Frames> picture = readStartImage(request);
        DenoisingInputs inputs{.noise = noiseFor(request, settings)};
        inputs.prompts = encodeCaptions(request, picture, pool);
        inputs.negative = inputs.prompts.back();
        inputs.prompts.pop_back();
        if (picture) inputs.start = encodeStart(*picture, settings.frames, request, pool);

        // The noise has the rounded size. A network that is told the size gets the wanted one, as from its makers'
        // code.
        VideoSampling told = settings;
        told.width = request.settings->at("preview.width");
        told.height = request.settings->at("preview.height");
        const auto run = [model = m_model, settings = told, inputs, type = request.computeType](
                             Rank& rank, Executor& executor, const FileOfPrompt& fileOf, const Progress& progress) {
            denoiseAll(*model, settings, inputs, type, rank, executor, progress,
                       [&](int prompt, const Tensor& video, const Tensor& sound) {
                           if (fileOf) writeGenerated(fileOf(prompt), *model, video, sound, settings.fps);
                       });
        };
        const PictureFacts facts{settings.width, settings.height, settings.frames,
                                 makesStills() ? std::nullopt : std::optional(settings.fps)};
        const auto describe = [facts, codec = m_model->soundCodec()](const fs::path& file) {
            GeneratedFile made{.path = file, .picture = facts};
            if (codec != nullptr && takesSound(file))
                made.sound =
                    SoundFacts{static_cast<double>(codec->samplesFor(facts.frames)) / codec->rate(), codec->rate()};
            return made;
        };
        return {.run = run, .describe = describe};
    }

    [[nodiscard]] GenerationOutline outline(const JobFile& file,
                                            const std::vector<std::string>& prompts) const override {
        const VideoSampling settings = samplingOf(file);
        const bool hasStart =
            needsStart() || (m_model->startImage() == StartImage::Optional && file.has("preview.image"));
        const auto imagine = [model = m_model, settings, hasStart](const Bucket& size, const TensorMap& caption,
                                                                   const Placement& placement) {
            VideoSampling resized = settings;
            std::tie(resized.frames, resized.height, resized.width) = std::tie(size.frames, size.height, size.width);
            return imagineDenoising(*model, resized, caption, hasStart, placement);
        };
        const auto imagineDecoding = [model = m_model, size = settings.size()](const Placement& placement) {
            Shape shape = model->noiseShape(size);
            shape.insert(shape.begin(), 1);
            std::ignore = model->decode(at::empty(shape, placement.device), placement);
            if (const SoundCodec* sound = model->soundCodec())
                std::ignore =
                    sound->decode(at::empty(sound->latentShape(size.frames), placement.device).unsqueeze(0), placement);
        };
        return {.size = settings.size(),
                .prompts = std::max(1, static_cast<int>(prompts.size())),
                .passes = settings.steps * m_model->passesPerStep(settings),
                .pass = m_model->workload(settings.size()),
                .imagine = imagine,
                .imagineDecoding = imagineDecoding};
    }

private:
    [[nodiscard]] bool makesStills() const { return m_model->medium() == Medium::Image; }
    [[nodiscard]] bool needsStart() const { return m_model->startImage() == StartImage::Required; }

    /// The size is the nearest at or below the wanted one that the model accepts.
    [[nodiscard]] VideoSampling samplingOf(const JobFile& file) const {
        const Json& values = file.values();
        const Geometry geometry = m_model->geometry();
        const auto side = [&](int wanted) {
            return std::max(1, wanted / geometry.sideMultiple) * geometry.sideMultiple;
        };
        VideoSampling settings{.width = side(file.at("preview.width")),
                               .height = side(file.at("preview.height")),
                               .frames = geometry.lengthWithin(values.value("preview.frames", 1)),
                               .fps = geometry.hasSound() ? geometry.fpsWithSound : values.value("data.fps", 0.0),
                               .steps = values.value("preview.steps", 0),
                               .guidance = values.value("preview.guidance", 0.0),
                               .shift = values.value("preview.shift", 0.0),
                               .seed = file.at("preview.seed"),
                               .frameInterval = values.value("data.frame_interval", 0)};
        if (makesStills() && !file.has("preview.shift")) settings.shift = shiftForSize(settings.size());
        if (file.has("preview.low_noise_guidance"))
            settings.lowNoiseGuidance = file.at("preview.low_noise_guidance").get<double>();
        return settings;
    }

    /// A job whose model needs a start image and that names none takes the first frame of one of its clips.
    [[nodiscard]] std::optional<Frames> readStartImage(const GenerationRequest& request) const {
        fs::path image = request.settings->values().value("preview.image", "");
        if (image.empty() && !needsStart()) return std::nullopt;
        if (image.empty() && request.samples == nullptr) throw InputError("start_image_needed");
        if (image.empty()) image = firstStillThere(*request.samples).path;
        if (m_model->startImage() == StartImage::Unused)
            throw InputError("start_image_unused", {{"path", image.string()}});
        const VideoSampling settings = samplingOf(*request.settings);
        return decodeFrames(image, {1, settings.height, settings.width}, 0);
    }

    [[nodiscard]] Latents noiseFor(const GenerationRequest& request, const VideoSampling& settings) const {
        if (request.noise.empty()) return m_model->noiseFor(settings.size(), Random(settings.seed));
        const std::string path = request.noise.string();
        const Shape wanted = m_model->noiseShape(settings.size());
        Latents noise{.picture = readNoise(request.noise, *m_model)};
        if (noise.picture.sizes().vec() != wanted)
            throw InputError("noise_misfit",
                             {{"path", path}, {"found", noise.picture.sizes().vec()}, {"wanted", wanted}});
        if (m_model->soundCodec() == nullptr) return noise;
        const Shape wantedSound = m_model->soundCodec()->latentShape(settings.frames);
        const TensorMap stored = loadSafetensors(request.noise);
        if (!stored.contains(kSoundNoise) || stored.at(kSoundNoise).sizes().vec() != wantedSound)
            throw InputError("sound_noise_missing", {{"path", path}, {"wanted", wantedSound}});
        noise.sound = stored.at(kSoundNoise).to(at::kFloat);
        return noise;
    }

    /// The prompts, and last the negative prompt. Some text encoders look at the start image too.
    std::vector<TensorMap> encodeCaptions(const GenerationRequest& request, const std::optional<Frames>& start,
                                          RankPool& pool) const {
        const std::vector<std::string> captions = captionsOf(request);
        const bool readsStart = start && m_model->textsReadStart();
        const auto encode = [&](std::span<const std::string> texts, const Placement& placement) {
            return readsStart ? m_model->encodeTextsWithStart(texts, std::vector(texts.size(), *start), placement)
                              : m_model->encodeTexts(texts, placement);
        };
        std::vector<TensorMap> encoded;
        if (request.cache == nullptr) {
            onFirstRank(request, pool, [&](const Placement& placement) { encoded = encode(captions, placement); });
            return encoded;
        }
        const VideoEncodings& known = m_encodings.get();
        const CaptionEncoding encoding{
            readsStart ? c10::str(known.startCaptions.identity, " ", checksumOfPixels(*start), " ", start->width)
                       : known.captions.identity,
            encode};
        request.cache->addCaptions(pool, encoding, captions, request.encodingProgress);
        encoded.reserve(captions.size());
        for (const std::string& caption : captions) encoded.push_back(request.cache->caption(encoding, caption));
        return encoded;
    }

    TensorMap encodeStart(const Frames& picture, int frames, const GenerationRequest& request, RankPool& pool) const {
        const auto encode = [&](const Placement& placement) {
            return m_model->encodeStart(picture, frames, placement);
        };
        if (request.cache == nullptr) {
            TensorMap encoded;
            onFirstRank(request, pool, [&](const Placement& placement) { encoded = encode(placement); });
            return encoded;
        }
        const Json key{m_encodings.get().clips.identity, checksumOfPixels(picture), frames, picture.height,
                       picture.width};
        return request.cache->recall(pool, "start", key, encode);
    }

    static void onFirstRank(const GenerationRequest& request, RankPool& pool,
                            const std::function<void(const Placement&)>& work) {
        pool.run([&](Rank& rank) {
            if (rank.index() == pool.firstRank()) work({rank.device, request.computeType});
        });
    }

    const VideoModel* m_model;
    LazyVideoEncodings m_encodings;
};

}  // namespace

std::unique_ptr<Generator> makeVideoGenerator(const VideoModel& model, LazyVideoEncodings encodings) {
    return std::make_unique<VideoGenerator>(model, std::move(encodings));
}

Frames toFrames(const Tensor& video_CTHW, double fps) {
    const Tensor bytes =
        ((video_CTHW + 1) * 127.5).round_().clamp_(0, 255).to(at::kByte).permute({1, 2, 3, 0}).contiguous();
    const std::span pixels(bytes.const_data_ptr<std::uint8_t>(), bytes.numel());
    const auto size = [&](int dim) { return static_cast<int>(bytes.size(dim)); };
    return {size(0), size(1), size(2), fps, {pixels.begin(), pixels.end()}};
}

StereoSound toStereoSound(const Tensor& sound, int rate) {
    const Tensor interleaved = sound.to(at::kFloat).t().contiguous();
    const std::span samples(interleaved.const_data_ptr<float>(), interleaved.numel());
    return {rate, {samples.begin(), samples.end()}};
}

}  // namespace danlu
