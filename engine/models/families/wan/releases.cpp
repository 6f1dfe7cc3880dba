#include "models/families/wan/releases.h"

#include "models/families/wan/experts.h"

namespace danlu::wan {
namespace {

/// ComfyUI's files. `stem` is a transformer's name up to its type, with "{}" in the place of an expert's name.
std::vector<Edition> comfyEditions(const std::string& variant, const std::string& stem) {
    const bool isOlder = variant.starts_with("2.1");
    const bool isTi2v = variant.ends_with("-5B");
    const auto edition = [&](const std::string& name, const std::string& type, const std::string& encoder) {
        const bool isFp8 = name == "fp8";
        // Hugging Face redirects these names to the repositories' newer ones, and ModelScope has them as they are.
        Edition result{
            .name = name,
            .files = {isOlder ? "Comfy-Org/Wan_2.1_ComfyUI_repackaged" : "Comfy-Org/Wan_2.2_ComfyUI_Repackaged"}};
        const auto add = [&](const std::string& file, double gigabytes) {
            result.files.bytes += static_cast<std::int64_t>(gigabytes * 1e9);
            return result.files.patterns.emplace_back("split_files/" + file + ".safetensors");
        };
        const auto addBackbone = [&](const char* key, const char* expert) {
            std::string file = "diffusion_models/" + stem + type;
            if (const std::size_t at = file.find("{}"); at != std::string::npos) file.replace(at, 2, expert);
            const double billions = isTi2v ? 5 : (variant.starts_with("2.1-I2V") ? 16.4 : 14.3);
            result.backbones[key] = add(file, isFp8 ? billions : 2 * billions);
        };
        addBackbone(kTransformer, "high_noise");
        if (variant.ends_with("-A14B")) addBackbone(kTransformer2, "low_noise");
        add("text_encoders/umt5_xxl_" + encoder, isFp8 ? 6.7 : 11.4);
        add(isTi2v ? "vae/wan2.2_vae" : "vae/wan_2.1_vae", isTi2v ? 1.4 : 0.25);
        if (variant.starts_with("2.1-I2V")) add("clip_vision/clip_vision_h", 1.3);
        return result;
    };
    std::vector<Edition> editions{edition("fp16", "fp16", "fp16")};
    if (!isTi2v) editions.push_back(edition("fp8", isOlder ? "fp8_e4m3fn" : "fp8_scaled", "fp8_e4m3fn_scaled"));
    return editions;
}

Release release(const std::string& repository, const std::string& variant, double gigabytes, int preference,
                const std::string& comfyStem = {}) {
    const std::string name = "Wan-AI/Wan" + repository;
    std::string title = "Wan " + repository;
    std::ranges::replace(title, '-', ' ');
    const std::vector<std::string> patterns{
        "config.json", "diffusion_pytorch_model*", "*_noise_model/*", "*.pth", "google/*", "LICENSE*"};
    return {.name = name,
            .variant = variant,
            .title = title,
            .files = {{name, patterns, static_cast<std::int64_t>(gigabytes * 1e9)}},
            .licence = "Apache-2.0",
            .licenceAddress = "https://www.apache.org/licenses/LICENSE-2.0",
            .preference = preference,
            .editions = comfyStem.empty() ? std::vector<Edition>() : comfyEditions(variant, comfyStem)};
}

}  // namespace

std::vector<Release> releases() {
    return {release("2.1-T2V-1.3B", "2.1-T2V-1.3B", 17.6, 1),
            release("2.1-T2V-14B", "2.1-T2V-14B", 69.1, 3, "wan2.1_t2v_14B_"),
            release("2.1-I2V-14B-480P", "2.1-I2V-14B", 82.2, 0, "wan2.1_i2v_480p_14B_"),
            release("2.1-I2V-14B-720P", "2.1-I2V-14B", 82.2, 0, "wan2.1_i2v_720p_14B_"),
            release("2.2-TI2V-5B", "2.2-TI2V-5B", 34.2, 2, "wan2.2_ti2v_5B_"),
            release("2.2-T2V-A14B", "2.2-T2V-A14B", 126.2, 4, "wan2.2_t2v_{}_14B_"),
            release("2.2-I2V-A14B", "2.2-I2V-A14B", 126.2, 0, "wan2.2_i2v_{}_14B_")};
}

Json releasedTransformer(std::int64_t width) {
    const auto sized = [](int heads, int hiddenWidth, int blocks, int channels) -> Json {
        return {{"num_attention_heads", heads},
                {"attention_head_dim", 128},
                {"ffn_dim", hiddenWidth},
                {"num_layers", blocks},
                {"out_channels", channels},
                {"text_dim", 4096},
                {"freq_dim", 256}};
    };
    if (width == 1536) return sized(12, 8960, 30, 16);
    if (width == 3072) return sized(24, 14336, 30, 48);
    return width == 5120 ? sized(40, 13824, 40, 16) : Json::object();
}

Json releasedVae21() {
    return Json::object();
}

// NOLINTBEGIN(modernize-use-std-numbers): one statistic happens to lie near the root of 2.
Json releasedVae22() {
    // The statistics are the makers', from wan/modules/vae2_2.py in Wan-Video/Wan2.2 (Apache-2.0).
    return {{"base_dim", 160},
            {"decoder_base_dim", 256},
            {"z_dim", 48},
            {"is_residual", true},
            {"patch_size", 2},
            {"latents_mean", {-0.2289, -0.0052, -0.1323, -0.2339, -0.2799, 0.0174,  0.1838,  0.1557,  -0.1382, 0.0542,
                              0.2813,  0.0891,  0.1570,  -0.0098, 0.0375,  -0.1825, -0.2246, -0.1207, -0.0698, 0.5109,
                              0.2665,  -0.2108, -0.2158, 0.2502,  -0.2055, -0.0322, 0.1109,  0.1567,  -0.0729, 0.0899,
                              -0.2799, -0.1230, -0.0313, -0.1649, 0.0117,  0.0723,  -0.2839, -0.2083, -0.0520, 0.3748,
                              0.0152,  0.1957,  0.1433,  -0.2944, 0.3573,  -0.0548, -0.1681, -0.0667}},
            {"latents_std",
             {0.4765, 1.0364, 0.4514, 1.1677, 0.5313, 0.4990, 0.4818, 0.5013, 0.8158, 1.0344, 0.5894, 1.0901,
              0.6885, 0.6165, 0.8454, 0.4978, 0.5759, 0.3523, 0.7135, 0.6804, 0.5833, 1.4146, 0.8986, 0.5659,
              0.7069, 0.5338, 0.4889, 0.4917, 0.4069, 0.4999, 0.6866, 0.4093, 0.5709, 0.6065, 0.6415, 0.4944,
              0.5726, 1.2042, 0.5458, 1.6887, 0.3971, 1.0600, 0.3943, 0.5537, 0.5444, 0.4089, 0.7468, 0.7744}}};
}

// NOLINTEND(modernize-use-std-numbers)

Json releasedTextEncoder() {
    return {{"vocab_size", 256384}, {"d_model", 4096}, {"d_ff", 10240}, {"num_layers", 24}, {"num_heads", 64}};
}

Json releasedImageEncoder() {
    return {{"hidden_size", 1280},       {"num_hidden_layers", 32}, {"num_attention_heads", 16},
            {"intermediate_size", 5120}, {"patch_size", 14},        {"hidden_act", "gelu"}};
}

std::map<std::string, Json> releasedConfigs(const Release& release) {
    const std::string& variant = release.variant;
    const bool isSmall = variant.ends_with("-1.3B");
    const bool isTi2v = variant.ends_with("-5B");
    std::map<std::string, Json> configs{{kTransformer, releasedTransformer(isSmall ? 1536 : (isTi2v ? 3072 : 5120))},
                                        {kVae, isTi2v ? releasedVae22() : releasedVae21()},
                                        {kTextEncoder, releasedTextEncoder()}};
    if (variant.find("-I2V") != std::string::npos) configs[kTransformer]["in_channels"] = 36;
    if (variant.starts_with("2.1-I2V")) {
        configs[kImageEncoder] = releasedImageEncoder();
        configs[kTransformer]["image_dim"] = configs[kImageEncoder].at("hidden_size");
    }
    return configs;
}

}  // namespace danlu::wan
