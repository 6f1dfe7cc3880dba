#include "importers/trainers/minimax_setups.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "importers/documents.h"
#include "importers/formats.h"
#include "importers/recipe.h"

namespace danlu::setup {
namespace {

constexpr const char* kMiniMaxRelease = "MiniMaxAI/MiniMax-H3";

void refuseReferenceModel(const Conversion& conversion, const std::string& words) {
    if (mentions(words, "ref2va")) conversion.refuse({"import.kind.model", {{"name", "MiniMax-H3 Ref2VA"}}});
}

void alwaysGiveFirstFrame(Conversion& conversion) {
    conversion.job().set("train.mask_ratios", {{"mask_image_head", 1}});
}

/// A scale of up to 1 is each trainer's way of having none, and then the job keeps Danlu's default.
void carryGuidanceLoss(Conversion& conversion, const std::string& name) {
    if (const auto scale = conversion.takeNumber(name); scale > 1) conversion.set(name, "train.guidance_loss", *scale);
}

/// The makers' folder for one of its transformer's shards, and otherwise the file itself.
std::string miniMaxModelAround(const fs::path& file) {
    return file.parent_path().filename() == "transformer" ? file.parent_path().parent_path() : file;
}

bool isMiniMaxTransformer(const std::string& path) {
    const fs::path file(path);
    const std::string ending = file.parent_path().filename() / file.filename();
    return std::ranges::none_of(std::array{"vae", "text_encoder", "text-encoder", "qwen", "source/"},
                                [&](const char* word) { return mentions(ending, word); });
}

}  // namespace

void convertMusubiMiniMax(Conversion& conversion) {
    const std::string task = conversion.takeText("--task").value_or("t2va");
    refuseReferenceModel(conversion, task);
    if (task == "fl2va") {
        alwaysGiveFirstFrame(conversion);
        conversion.note(Message{"import.first_frame_only"});
    }
    if (conversion.takeFlag("--h3_teacher_matching") == true)
        conversion.refuse({"import.kind.method", {{"name", "h3_teacher_matching"}}});
    carryGuidanceLoss(conversion, "--h3_guidance_loss_scale");
    conversion.carry({{"--audio_loss_weight", "train.sound_weight"}});
    if (conversion.takeFlag("--video_only") == true) conversion.job().set("train.sound_weight", 0);
    // Its limits apply before the shift.
    for (const auto& [name, key] :
         {std::pair("--min_timestep", "train.timestep_min"), std::pair("--max_timestep", "train.timestep_max")}) {
        const std::optional<double> limit = conversion.takeNumber(name);
        if (limit)
            conversion.set(name, key, std::round(kMiniMaxShift * *limit / (1 + (kMiniMaxShift - 1) * *limit / 1000)));
    }
    conversion.omitAll({"--base_weights"}, Message{"import.guidance_loss_instead"});
    conversion.omitAll({"--h3_guidance_loss_uncond_cache", "--timestep_sampling", "--discrete_flow_shift",
                        "--one_frame", "--text_encoder_", "--allow_experimental_duration"},
                       Message{"import.handled"});
}

void convertToolkitMiniMax(Conversion& conversion) {
    const std::string kwargs = "model.model_kwargs.";
    const std::string partition = conversion.takeText(kwargs + "partition").value_or("fl2va_pruned");
    refuseReferenceModel(conversion, partition);
    if (const auto path = conversion.takeText(kwargs + "dit_" + partition + "_path"))
        conversion.setPath(kwargs + "dit_" + partition + "_path", "model.path", *path);
    conversion.carry({{"model.model_kwargs.text_encoder_path", "model.components.text_encoder"},
                      {"model.model_kwargs.video_vae_path", "model.components.vae"},
                      {"model.model_kwargs.audio_vae_path", "model.components.audio_vae"},
                      {"train.audio_loss_multiplier", "train.sound_weight"}});
    if (conversion.takeFlag("train.do_guidance_loss") == true) {
        conversion.assume({{"train.guidance_loss_target", 3}});
        carryGuidanceLoss(conversion, "train.guidance_loss_target");
    }
    conversion.dropAll({"train.guidance_loss_target"});
    conversion.omitAll({"model.assistant_lora_path"}, Message{"import.guidance_loss_instead"});
    if (const auto ignored = conversion.takeList("network.network_kwargs.ignore_if_contains");
        std::ranges::count(ignored, "adaln_proj") != std::ssize(ignored)) {
        conversion.omit("network.network_kwargs.ignore_if_contains", Message{"import.no_equivalent"});
    }
}

void convertPipeMiniMax(Conversion& conversion) {
    carryGuidanceLoss(conversion, "model.cfg");
    conversion.carry({{"model.audio_vae", "model.components.audio_vae"}});
    conversion.omitAll({"model.merge_adapters"}, Message{"import.guidance_loss_instead"});
}

void convertDiffSynthMiniMax(Conversion& conversion) {
    const std::string byId = "--model_id_with_origin_paths";
    for (const std::string& entry : splitAtCommas(conversion.takeText(byId).value_or(""))) {
        const std::string id = entry.substr(0, entry.find(':'));
        const std::string pattern = entry.substr(entry.find(':') + 1);
        if (!isMiniMaxTransformer(pattern)) continue;
        refuseReferenceModel(conversion, pattern);
        const fs::path downloaded = conversion.locate(miniMaxModelAround(fs::path("models") / id / pattern));
        conversion.setPath(byId, "model.path", isPresent(downloaded) ? downloaded.string() : id);
    }
    if (const auto listed = conversion.takeText("--model_paths")) {
        for (const Json& entry : parseSetupJson(*listed, "--model_paths")) {
            const Json& file = entry.is_array() && !entry.empty() ? entry.front() : entry;
            if (!file.is_string() || !isMiniMaxTransformer(file)) continue;
            conversion.setPath("--model_paths", "model.path", miniMaxModelAround(file.get<std::string>()));
        }
    }
    const std::vector<std::string> inputs = conversion.takeList("--extra_inputs");
    for (const std::string& input : inputs) {
        if (input == "input_image") {
            alwaysGiveFirstFrame(conversion);
        } else if (input == "end_image") {
            conversion.note(Message{"import.first_frame_only"});
        } else if (input != "input_audio") {
            conversion.refuse({"import.kind.input", {{"name", input}}});
        }
    }
    carryGuidanceLoss(conversion, "--training_cfg_scale");
    conversion.carry({{"--audio_loss_weight", "train.sound_weight"}});
    conversion.omitAll({"--processor_path", "--silent_on_missing_audio"}, Message{"import.handled"});
}

void finishForMiniMax(Conversion& conversion) {
    JobFile& job = conversion.job();
    const std::string model = job.values().value("model.path", "");
    refuseReferenceModel(conversion, fs::path(model).filename());
    // The first is its name on ModelScope, and the second holds its editions.
    if (model == "MiniMax/MiniMax-H3" || model == "Comfy-Org/MiniMax-H3") job.set("model.path", kMiniMaxRelease);
    const std::string encoder = "model.components.text_encoder";
    if (mentions(fs::path(job.values().value(encoder, "")).filename(), "nvfp4")) {
        job.erase(encoder);
        conversion.note(Message{"import.nvfp4_encoder"});
    }
    if (!job.has("train.guidance_loss")) conversion.note(Message{"import.guidance_loss_on"});
}

}  // namespace danlu::setup
