#include <algorithm>
#include <sstream>

#include "importers/formats.h"

namespace danlu::setup {
namespace {

/// CosyVoice trains on a list of Parquet shards, which its recipes write into `parquet/` of each Kaldi folder.
std::vector<fs::path> kaldiFoldersOf(Conversion& conversion, const std::string& list) {
    std::vector<fs::path> folders;
    const auto addAround = [&](const std::string& file) {
        const fs::path folder = conversion.locate(file).parent_path().parent_path();
        if (isPresent(folder / "wav.scp") && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
        return isPresent(folder / "wav.scp");
    };
    if (fs::path(list).parent_path().filename() == "parquet" && addAround(list)) return folders;
    std::istringstream shards(conversion.readBeside("--train_data", list).value_or(""));
    for (std::string shard; std::getline(shards, shard);) {
        // Some of the folders would train on less than the setup did.
        if (!shard.empty() && !addAround(shard)) return {};
    }
    return folders;
}

void convertRecordings(Conversion& conversion) {
    const std::optional<std::string> list = conversion.takeText("--train_data");
    const std::vector<fs::path> folders = list ? kaldiFoldersOf(conversion, *list) : std::vector<fs::path>();
    if (folders.empty()) conversion.note(Message{"import.cosyvoice_shards"});
    Json further = Json::array();
    for (const fs::path& folder : folders) further.push_back({{"path", folder.string()}});
    if (!folders.empty()) conversion.set("--train_data", "data.path", folders.front().string());
    if (folders.size() > 1) conversion.set("--train_data", "data.sources", Json(further.begin() + 1, further.end()));
    conversion.omitAll({"--cv_data"}, Message{"import.held_out"});
}

void convertVoiceModel(Conversion& conversion) {
    const std::string part = conversion.takeText("--model").value_or("");
    if (part != "llm" && part != "flow") conversion.refuse(Message{"import.kind.voice_part"});
    if (conversion.takeFlag("--dpo") == true) conversion.refuse(Message{"import.kind.preference"});
    if (!conversion.has("--checkpoint")) conversion.refuse(Message{"import.kind.from_scratch"});
    conversion.job().set("train.part", part);
    conversion.job().set("train.method", "full");
    const fs::path checkpoint = conversion.takeText("--checkpoint").value_or("");
    if (checkpoint.filename() == part + ".pt") {
        conversion.set("--checkpoint", "model.path", conversion.locate(checkpoint).parent_path().string());
    } else if (!checkpoint.empty()) {
        conversion.omit("--checkpoint", Message{"import.cosyvoice_checkpoint", {{"name", part + ".pt"}}});
    }
}

/// `train_conf`, of which DeepSpeed's own config overrides all but the schedule and the epochs.
void convertTrainConf(Conversion& conversion, bool usesDeepSpeed) {
    const std::string path = conversion.takeText("--config").value_or("");
    const Json config = path.empty() ? Json() : conversion.readYamlBeside("--config", path);
    if (!config.contains("train_conf")) return;
    conversion.offerAll({{"train_conf", config.at("train_conf")}});
    conversion.carry({{"train_conf.max_epoch", "train.epochs"}});
    if (const double every = conversion.takeNumber("train_conf.save_per_step").value_or(0); every > 0) {
        conversion.set("train_conf.save_per_step", "train.save_every", every);
    }
    if (conversion.takeText("train_conf.scheduler").value_or("constantlr") == "constantlr") {
        conversion.omitAll({"train_conf.scheduler_conf."}, {"import.unused", {{"format", "CosyVoice"}}});
    } else {
        conversion.carry({{"train_conf.scheduler_conf.warmup_steps", "train.warmup_steps"}});
        conversion.omit("train_conf.scheduler", Message{"import.cosyvoice_decay"});
    }
    if (usesDeepSpeed) {
        conversion.omitAll({"train_conf.optim", "train_conf.grad_clip"}, {"import.unused", {{"format", "CosyVoice"}}});
    } else {
        const bool decays = conversion.takeText("train_conf.optim") == "adamw";
        conversion.job().set("train.weight_decay", decays ? 0.01 : 0);
        conversion.carry({{"train_conf.optim_conf.lr", "train.learning_rate"},
                          {"train_conf.optim_conf.weight_decay", "train.weight_decay"},
                          {"train_conf.grad_clip", "train.max_grad_norm"}});
    }
}

}  // namespace

void convertCosyVoice(Conversion& conversion) {
    convertVoiceModel(conversion);
    convertRecordings(conversion);
    conversion.carry({{"--model_dir", "output"}});
    const bool usesDeepSpeed = conversion.takeText("--train_engine") == "deepspeed";
    convertTrainConf(conversion, usesDeepSpeed);
    if (usesDeepSpeed) {
        offerDeepSpeedFile(conversion, "--deepspeed_config");
    } else {
        conversion.job().set("train.precision", conversion.takeFlag("--use_amp") == true ? "bf16" : "fp32");
    }
    conversion.omitAll({"train_conf.accum_grad", "train_micro_batch_size_per_gpu", "gradient_accumulation_steps"},
                       Message{"import.cosyvoice_batch"});
    if (usesDeepSpeed) convertDeepSpeed(conversion, false);
    conversion.omitAll({"--deepspeed", "--use_amp"}, {"import.unused", {{"format", "CosyVoice"}}});
    conversion.omitAll(
        {"--qwen_pretrain_path", "--onnx_path", "--ddp.", "--num_workers", "--prefetch", "--pin_memory", "--timeout"},
        Message{"import.handled"});
    conversion.omitAll({"--tensorboard_dir", "train_conf.log_interval"}, Message{"import.logging"});
}

}  // namespace danlu::setup
