#include "app/draft/setting_search.h"

#include <QRegularExpression>
#include <QStringList>
#include <algorithm>
#include <iterator>
#include <map>

namespace danlu {
namespace {

/// As kohya's scripts, musubi-tuner, ai-toolkit, diffusion-pipe, OneTrainer, DeepSpeed and tutorials have them.
QString otherNamesOf(const std::string& key) {
    static const std::map<std::string, const char*> kNames{
        {"data.width", "resolution size 480p 720p 分辨率"},
        {"data.height", "resolution size 480p 720p 分辨率"},
        {"data.resolutions", "size bucket 尺寸"},
        {"data.frames", "target_frames num_frames frame_buckets length seconds 时长"},
        {"data.role", "is_reg regularization 正则"},
        {"data.mask_outside", "unmasked_weight"},
        {"data.keep_tags", "keep_tokens"},
        {"data.tag_order", "shuffle_caption"},
        {"data.fps", "target_fps"},
        {"data.repeats", "num_repeats"},
        {"data.windows", "frame_extraction frame_sample"},
        {"data.caption", "default_caption class_tokens"},
        {"data.max_tokens", "cutoff_len max_length sequence_len"},
        {"data.sources", "concepts datasets directory"},
        {"train.method", "network_module finetuning_type lora lokr dora lycoris full 全量"},
        {"train.lokr_factor", "decompose_factor lycoris"},
        {"train.lora_rank", "network_dim dim linear 维度 秩"},
        {"train.lora_alpha", "network_alpha linear_alpha"},
        {"train.lora_targets", "target_modules include_patterns only_if_contains"},
        {"train.initial_lora", "network_weights init_from_existing"},
        {"train.helper_lora", "assistant_lora_path adapter"},
        {"train.trigger_word", "instance_prompt activation"},
        {"train.steps", "max_train_steps max_steps"},
        {"train.epochs", "max_train_epochs num_train_epochs 轮数"},
        {"train.batch", "batch_size train_batch_size gradient_accumulation_steps 梯度累积"},
        {"train.learning_rate", "lr unet_lr"},
        {"train.schedule", "lr_scheduler cosine"},
        {"train.warmup_steps", "lr_warmup_steps"},
        {"train.optimizer", "optimizer_type adamw8bit prodigy"},
        {"train.max_grad_norm", "gradient_clipping clip_grad_norm"},
        {"train.ema_decay", "use_ema"},
        {"train.caption_dropout", "caption_dropout_rate"},
        {"train.timestep_distribution", "timestep_sampling timestep_type timestep_sample_method"},
        {"train.timestep_shift", "discrete_flow_shift"},
        {"train.timestep_min", "min_timestep min_t high noise expert 高噪"},
        {"train.timestep_max", "max_timestep max_t low noise expert 低噪"},
        {"train.precision", "mixed_precision dtype bf16 fp16"},
        {"train.base_precision",
         "fp8_base fp8_scaled quantize transformer_dtype int8 nf4 gguf convrot 4bit qlora 量化"},
        {"train.products", "w8a8 int8 matmul 量化"},
        {"train.token_routing", "tread selection_ratio"},
        {"train.preservation", "dop prior diff_output_preservation"},
        {"train.save_every", "save_every_n_steps save_steps"},
        {"train.keep_checkpoints", "max_step_saves_to_keep save_total_limit"},
        {"model.variant", "task expert high noise low noise 高噪 低噪"},
        {"parallel.devices", "gpu_ids num_processes num_gpus cards 显卡"},
        {"parallel.stage", "zero deepspeed fsdp 多卡"},
        {"parallel.checkpointing", "gradient_checkpointing activation_checkpointing"},
        {"parallel.offload", "blocks_to_swap block swap low_vram layer_offloading"},
        {"parallel.micro_batch", "micro_batch_size_per_gpu"},
        {"parallel.replay", "cuda_graphs cudagraph torch_compile reduce-overhead"},
        {"parallel.sequence", "ulysses sp_size"},
        {"preview.prompts", "sample_prompts"},
        {"preview.every", "sample_every_n_steps sample_every"},
        {"preview.steps", "sample_steps"},
        {"preview.guidance", "cfg guidance_scale"},
        {"validation.every", "eval_every_n_steps eval_steps"},
    };
    const auto found = kNames.find(key);
    return found == kNames.end() ? QString() : QString(found->second);
}

/// In lower case, with a space before each word.
QString searchable(const QString& text) {
    static const QRegularExpression kGap(R"([^\p{L}\p{N}]+)");
    return text.normalized(QString::NormalizationForm_KC).toLower().prepend(' ').replace(kGap, " ");
}

QString inBothLanguages(const Message& message) {
    return QString::fromStdString(message.text(Language::English) + ' ' + message.text(Language::Chinese));
}

/// A Latin word must begin one, or "lr" would find "already". Chinese has no gaps between its words.
bool hasAllWords(const QString& text, const QStringList& words) {
    const QString plain = searchable(text);
    return std::ranges::all_of(words, [&](const QString& word) {
        return plain.contains(word.front().script() == QChar::Script_Han ? word : QString(' ' + word));
    });
}

}  // namespace

std::vector<std::string> findSettings(const std::vector<std::string>& keys, const QString& words) {
    const QStringList wanted = searchable(words).split(' ', Qt::SkipEmptyParts);
    std::vector<std::string> found;
    for (const bool readsHelp : {false, true}) {
        std::ranges::copy_if(keys, std::back_inserter(found), [&](const std::string& key) {
            const Setting& setting = findSetting(key);
            QStringList texts{QString::fromStdString(key), inBothLanguages(setting.label()), otherNamesOf(key)};
            if (readsHelp) texts << inBothLanguages(setting.help());
            return hasAllWords(texts.join(' '), wanted);
        });
        if (!found.empty()) break;
    }
    return found;
}

}  // namespace danlu
