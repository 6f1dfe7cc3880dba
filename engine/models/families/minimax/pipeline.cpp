#include "models/families/minimax/pipeline.h"

#include "models/families/minimax/codec/codec.h"
#include "models/families/minimax/lora_files.h"
#include "models/families/minimax/objective.h"
#include "models/families/minimax/text_encoder.h"
#include "models/specimens/video_specimen.h"

namespace danlu::minimax {
namespace {

/// musubi-tuner and diffusion-pipe both advise it.
constexpr double kUsualGuidance = 4;

Json defaultsOfJob(bool isMiniature, bool fullFinetune) {
    Json settings{{"data.width", 832},
                  {"data.height", 480},
                  // The shortest video that the makers offer.
                  {"data.frames", 124},
                  {"data.fps", 24},
                  {"train.lora_rank", 16},
                  // Not the modulation, so that a LoRA fits pruned and whole files alike.
                  {"train.lora_targets", {"qkv_proj", "out_proj", "fc1", "fc2"}},
                  {"train.epochs", 16},
                  {"train.batch", 1},
                  {"train.learning_rate", fullFinetune ? 1e-5 : 1e-4},
                  {"train.warmup_steps", 10},
                  {"train.timestep_shift", 12},
                  {"train.guidance_loss", kUsualGuidance},
                  {"train.sound_weight", 1},
                  {"train.mask_ratios", {{"mask_no", 1}, {"mask_image_head", 0}}},
                  // Sampling never runs the network without a caption.
                  {"train.caption_dropout", 0},
                  {"train.save_every", 100},
                  {"preview.negative", ""},
                  {"preview.every", 200},
                  {"preview.steps", 30},
                  {"preview.guidance", 1},
                  {"preview.shift", 12}};
    if (isMiniature) {
        settings.update({{"data.width", 64},
                         {"data.height", 64},
                         {"data.frames", 22},
                         {"train.lora_rank", 8},
                         {"train.steps", 200},
                         {"train.batch", 4},
                         {"train.warmup_steps", 20}});
        settings.erase("train.epochs");
    }
    return settings;
}

Json smallEncoder(std::int64_t width) {
    return {{"text_config",
             {{"model_type", kQwen3Vl.modelType},
              {"vocab_size", 256},
              {"hidden_size", width},
              {"intermediate_size", 256},
              {"num_hidden_layers", 3},
              {"num_attention_heads", 4},
              {"num_key_value_heads", 2}}},
            {"vision_config",
             {{"hidden_size", 144},
              {"num_heads", 2},
              {"intermediate_size", 256},
              {"depth", 2},
              {"deepstack_visual_indexes", Json::array({0})}}}};
}

}  // namespace

std::unique_ptr<VideoModel> open(const ModelFiles& files) {
    const DitConfig config = DitConfig::parse(files.configOr(kTransformer, Json::object()));
    const EncoderConfig encoder = EncoderConfig::parse(files.configOr(kTextEncoder, Json::object()));
    files.requireFit(encoder.decoder.width == config.textWidth, kTextEncoder);
    LatentDiffusion roles{.files = files,
                          .defaults = std::bind_front(defaultsOfJob, config.isMiniature()),
                          .textEncoder = makeTextEncoder(encoder, files),
                          // The text encoder's states are not normed, and ComfyUI does not run it in fp16 either.
                          .denoiser = {.component = {dit(config), files.weightsIfAny(kTransformer)},
                                       .workload = std::bind_front(workloadOf, config),
                                       .overflowsFp16 = true},
                          .objective = makeObjective(config),
                          .adapterNames = {.fromFile = std::bind_front(asStackedAdapters, config)}};
    const CodecChannels channels = addCodecs(roles);
    files.requireFit(channels.picture == config.pictureChannels, kVae);
    files.requireFit(channels.sound == config.soundChannels, kAudioVae);
    return makeVideoModel(std::move(roles));
}

Specimens specimens(const SpecimenScale& scale) {
    constexpr std::int64_t kTextWidth = 128;
    const Json transformer{{"hidden_size", 256},
                           {"num_attention_heads", 3},
                           {"ffn_dim", 512},
                           {"num_layers", 2},
                           {"num_refiner_layers", 1},
                           {"text_dim", kTextWidth},
                           {"time_embed_hidden_dim", 128},
                           {"time_embed_dim", 64}};
    const Json encoder = smallEncoder(kTextWidth);
    const auto openSmall = [=]() -> std::shared_ptr<const VideoModel> {
        std::map<std::string, RandomPart> parts = smallCodecParts();
        parts[kTransformer] = {transformer, dit(DitConfig::parse(transformer))};
        parts[kTextEncoder] = {encoder, EncoderConfig::parse(encoder).network()};
        return open(withRandomParts({.family = "minimax"}, parts));
    };
    const Bucket size = scale.isShort ? Bucket{5, 96, 224} : Bucket{22, 352, 416};
    const auto trained = [=] {
        const std::shared_ptr<const VideoModel> model = openSmall();
        Specimen specimen = videoSpecimen(model, size);
        specimen.placeholder.blankText = model->placeholder(size, {}).text;
        specimen.placeholder.guidance = kUsualGuidance;
        return specimen;
    };
    const auto seeing = [=]() -> Coder {
        return [model = openSmall(), size](const Placement& placement) {
            const Tensor pixels = randomPixels({std::int64_t{3} * size.height * size.width});
            const std::span bytes(pixels.const_data_ptr<std::uint8_t>(), pixels.numel());
            const std::array pictures{Frames{1, size.height, size.width, 1, {bytes.begin(), bytes.end()}}};
            const TensorMap states =
                model->encodeTextsWithStart(std::array{std::string("a caption")}, pictures, placement).front();
            return at::cat({states.at(kStartSeen), states.at("text")});
        };
    };
    Specimens all;
    all.trained = {{"transformer", trained}};
    all.coders = {{"qwen3-vl", seeing}};
    addCodecSpecimens(all, scale);
    return all;
}

}  // namespace danlu::minimax
