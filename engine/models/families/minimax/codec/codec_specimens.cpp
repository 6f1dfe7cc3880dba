#include "models/families/minimax/codec/audio_vae.h"
#include "models/families/minimax/codec/codec.h"
#include "models/families/minimax/codec/video_vae.h"
#include "models/specimens/video_specimen.h"

namespace danlu::minimax {
namespace {

std::shared_ptr<const LatentDiffusion> smallCodecs() {
    auto roles = std::make_shared<LatentDiffusion>();
    roles->files = withRandomParts({}, smallCodecParts());
    addCodecs(*roles);
    return roles;
}

Coder pictureCoder(const Bucket& size, bool decodes) {
    return [roles = smallCodecs(), size, decodes](const Placement& placement) {
        if (decodes) {
            const Tensor latents = Random(0).normal(roles->codec->latentShape(size)).unsqueeze(0);
            return roles->codec->decode(upload(latents, placement.device), placement);
        }
        const Tensor pixels = randomPixels({pixelsIn(size) * 3});
        const std::span bytes(pixels.const_data_ptr<std::uint8_t>(), pixels.numel());
        const Frames clip{size.frames, size.height, size.width, 1, {bytes.begin(), bytes.end()}};
        return roles->codec->encode(clip, placement).at("moments");
    };
}

Coder stereoCoder(int frames, bool decodes) {
    return [roles = smallCodecs(), frames, decodes](const Placement& placement) {
        const SoundCodec& codec = *roles->soundCodec;
        if (decodes)
            return codec.decode(upload(Random(0).normal(codec.latentShape(frames)).unsqueeze(0), placement.device),
                                placement);
        return codec.encode(Random(0).uniform({SoundCodec::kChannels, codec.samplesFor(frames)}, 0.5), placement);
    };
}

}  // namespace

std::map<std::string, RandomPart> smallCodecParts() {
    const Json video{{"_class_name", "AutoencoderKLMiniMaxH3"},
                     {"block_out_channels", {8, 16, 16, 16}},
                     {"spatial_downsample_factors", {2, 2, 2, 2}},
                     {"temporal_downsample_factors", {1, 2, 2, 1}},
                     {"layers_per_block", 1},
                     {"norm_num_groups", 2},
                     {"decoder_num_layers", 2},
                     {"decoder_num_attention_heads", 2}};
    // Random weights amplify rounding in each of the snakes, so there are few.
    const Json audio{{"_class_name", "AutoencoderKLMiniMaxH3Audio"},
                     {"encoder_dim", 4},
                     {"encoder_rates", {32, 25}},
                     {"latent_dim", 64},
                     {"num_attention_heads", 2},
                     {"decoder_dim", 16},
                     {"decoder_rates", {25, 32}},
                     {"decoder_kernel_sizes", {49, 64}},
                     {"resblock_kernel_sizes", {3, 7}},
                     {"resblock_dilation_sizes", Json::array({Json::array({1}), Json::array({3})})}};
    const VideoVaeConfig pictures = VideoVaeConfig::parse(video);
    const AudioVaeConfig sound = AudioVaeConfig::parse(audio);
    return {{kVae, {video, bothHalves(videoEncoder(pictures), videoDecoder(pictures))}},
            {kAudioVae, {audio, bothHalves(audioEncoder(sound), audioDecoder(sound))}}};
}

void addCodecSpecimens(Specimens& specimens, const SpecimenScale& scale) {
    // The longer one has two chunks, of four tiles each.
    const Bucket size = scale.isShort ? Bucket{5, 32, 64} : Bucket{39, 288, 352};
    specimens.coders.emplace_back("vae-encoder", [=] { return pictureCoder(size, false); });
    specimens.coders.emplace_back("vae-decoder", [=] { return pictureCoder(size, true); });
    specimens.coders.emplace_back("audio-vae-encoder", [=] { return stereoCoder(size.frames, false); });
    specimens.coders.emplace_back("audio-vae-decoder", [=] { return stereoCoder(size.frames, true); });
}

}  // namespace danlu::minimax
