#include "importers/formats.h"

namespace danlu::setup {

bool isFastVideoConfig(const Json& config) {
    return config.contains(Json::json_pointer("/models/student")) && config.contains("training");
}

void offerFastVideoConfig(Conversion& conversion, const Json& config) {
    conversion.offerAll(config);
    const std::string method = conversion.takeText("method._target_").value_or("FineTuneMethod");
    if (!method.ends_with(".FineTuneMethod") && method != "FineTuneMethod") {
        conversion.refuse({"import.kind.method", {{"name", method.substr(method.rfind('.') + 1)}}});
    }
    const std::string model = conversion.takeText("models.student._target_").value_or(".WanModel");
    if (!model.ends_with(".WanModel") && !model.ends_with(".HunyuanModel")) {
        conversion.refuse({"import.kind.model", {{"name", model.substr(model.rfind('.') + 1)}}});
    }
    if (model.ends_with(".HunyuanModel")) conversion.offer("--model_type", "hunyuan");
    // A section for a LoRA switches it on unless it says otherwise.
    if (conversion.has("models.student.lora.rank")) conversion.offer("--lora_training", true);

    // The config's leaves have the names of the older scripts' options, but for these.
    const Json options{{"models.student.init_from", "--model_path"},
                       {"models.student.lora.enable", "--lora_training"},
                       {"models.student.lora.rank", "--lora_rank"},
                       {"models.student.lora.alpha", "--lora_alpha"},
                       {"models.student.lora.target_modules", "--lora_target_modules"},
                       {"training.vsa.sparsity", "--VSA_sparsity"},
                       {"callbacks.grad_clip.max_grad_norm", "--max_grad_norm"},
                       {"callbacks.validation.every_steps", "--validation_steps"},
                       {"callbacks.validation.sampling_steps", "--validation_sampling_steps"},
                       {"callbacks.validation.guidance_scale", "--validation_guidance_scale"},
                       {"callbacks.validation.dataset_file", "--validation_dataset_file"},
                       {"pipeline.flow_shift", "--flow_shift"}};
    conversion.omitAll({"training.tracker."}, Message{"import.logging"});
    for (const std::string& name : conversion.offered()) {
        if (options.contains(name)) {
            conversion.rename(name, options.at(name));
        } else if (name.starts_with("training.")) {
            conversion.rename(name, "--" + name.substr(name.rfind('.') + 1));
        } else if (name.ends_with("_target_") || name.ends_with(".pipeline_target") || name.ends_with(".trainable")) {
            conversion.take(name);
        }
    }
    if (const auto gpus = conversion.takeCount("--num_gpus")) conversion.setGpus(*gpus);
}

}  // namespace danlu::setup
