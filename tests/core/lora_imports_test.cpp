#include <QTest>
#include <algorithm>
#include <random>

#include "base/text_files.h"
#include "importers/import.h"
#include "job/data_source.h"
#include "job/settings.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

// The expected values follow from those trainers' documentation and defaults.
const std::string kMusubiScript = R"sh(
python src/musubi_tuner/wan_cache_latents.py --dataset_config data.toml --vae models/vae.safetensors
python src/musubi_tuner/wan_cache_text_encoder_outputs.py --dataset_config data.toml --t5 models/t5.pth
accelerate launch --num_processes 2 --mixed_precision bf16 src/musubi_tuner/wan_train_network.py --task i2v-A14B \
    --dit models/low.safetensors --dit_high_noise models/high.safetensors --dataset_config data.toml --fp8_base \
    --optimizer_type adamw8bit --optimizer_args weight_decay=0.1 eps=1e-6 --learning_rate 2e-4 --blocks_to_swap 20 \
    --network_module networks.lora_wan --network_dim 16 --timestep_sampling shift --discrete_flow_shift 3 \
    --max_train_epochs 12 --save_every_n_epochs 2 --sample_prompts prompts.txt --output_dir out --output_name kite \
    --huggingface_token hf_secret
)sh";

const std::string kMusubiConfig = R"([model]
dit = 'z_image_bf16.safetensors'
network_module = "networks.lora_zimage"
network_dim = 8
network_alpha = 0
[training]
optimizer_type = "prodigyopt.Prodigy"
learning_rate = 1.0
max_train_steps = 800
lr_warmup_steps = 0.05
timestep_sampling = "sigmoid"
gradient_checkpointing = false
)";

const std::string kPipeConfig = R"(output_dir = 'runs'
dataset = 'data.toml'
epochs = 1000
micro_batch_size_per_gpu = 2
gradient_accumulation_steps = 3
pipeline_stages = 2
save_every_n_steps = 50
[model]
type = 'wan'
ckpt_path = 'models/Wan2.2-T2V-A14B'
transformer_path = 'models/Wan2.2-T2V-A14B/high_noise_model'
transformer_dtype = 'float8'
min_t = 0.875
max_t = 1
[adapter]
type = 'lora'
rank = 24
[optimizer]
type = 'adamw_optimi'
lr = 2e-5
[monitoring]
wandb_api_key = 'wandb_secret'
)";

const std::string kPipeDataset = R"(resolutions = [512, [1280, 720]]
frame_buckets = [1, 65, 33]
[[directory]]
path = 'clips'
num_repeats = 4
[[directory]]
path = 'stills'
resolutions = [1024]
frame_buckets = [1]
mask_path = 'cutouts'
cache_shuffle_num = 3
)";

const std::string kToolkitConfig = R"(---
job: extension
config:
  name: kite
  process:
    - type: 'sd_trainer'
      training_folder: "output"
      trigger_word: k1te
      network: {type: lora, linear: 32, linear_alpha: 16}
      datasets:
        - {folder_path: "data/[name]", resolution: [512, 768], num_frames: 33, caption_dropout_rate: 0.05,
           mask_path: cutouts, mask_min_value: 0.2, flip_x: true, shuffle_tokens: true, token_dropout_rate: 0.1}
        - {folder_path: others, is_reg: true}
        - {folder_path: "${MORE}"}
      train: {batch_size: 2, gradient_accumulation: 2, steps: 2000, lr: 1e-4, optimizer: adamw8bit, dtype: bf16,
              diff_output_preservation: true, diff_output_preservation_class: kite,
              train_text_encoder: false, ema_config: {use_ema: false, ema_decay: 0.99}}
      model:
        name_or_path: Wan-AI/Wan2.2-T2V-A14B-Diffusers
        arch: 'wan22_14b:t2v'
        quantize: true
        model_kwargs: {train_high_noise: false, train_low_noise: true}
      sample: {sample_every: 250, width: 832, guidance_scale: 3.5, neg: "", prompts: ["[trigger] in a storm", "a hill --w 64"]}
)";

const std::string kOneTrainerConfig = R"({
    "__version": 10, "model_type": "HUNYUAN_VIDEO", "training_method": "LORA", "workspace_dir": "workspace/kite",
    "base_model_name": "hunyuanvideo-community/HunyuanVideo", "batch_size": 2, "gradient_accumulation_steps": 2,
    "learning_rate": 0.0003, "resolution": "960x544", "frames": "33", "timestep_shift": 7, "masked_training": true,
    "save_every": 5, "save_every_unit": "EPOCH", "lora_model_name": "", "offset_noise_weight": 0.0,
    "optimizer": {"optimizer": "ADAMW_8BIT", "weight_decay": null},
    "transformer": {"weight_dtype": "FLOAT_8", "model_name": ""}, "secrets": {"huggingface_token": "hf_secret"},
    "concepts": [{"path": "kites", "balancing": 3.0, "image": {"enable_random_flip": true, "random_hue_max_strength": 1}},
                 {"path": "old", "enabled": false}, {"path": "prior", "type": "PRIOR_PREDICTION"}],
    "samples": [{"prompt": "a kite", "cfg_scale": 6, "width": 512}, {"prompt": "unused", "enabled": false}]
})";

std::string withReplaced(std::string text, std::string_view part, std::string_view replacement) {
    return text.replace(text.find(part), part.size(), replacement);
}

}  // namespace

class LoraImportTests : public QObject {
    Q_OBJECT

    static ImportedSetup read(Scratch& scratch, const std::string& name, const std::string& text) {
        return importSetup({scratch.write(name, text),
                            [](const fs::path& file) { return readText(file, kLargestSetupFile); }, [] { return 4; }});
    }

    static std::string reasonFor(const ImportedSetup& setup, const std::string& name) {
        for (const auto& [names, reason] : setup.omitted) {
            if (std::ranges::count(names, name) > 0) return reason.code;
        }
        return {};
    }

    /// A null stands for a key that must be absent.
    static void expect(const ImportedSetup& setup, const Json& expected) {
        for (const auto& [key, value] : expected.items()) {
            const Json found = setup.job.values().value(key, Json());
            QVERIFY2(found == value, (key + " is " + found.dump()).c_str());
        }
        QVERIFY(setup.job.toToml().find("secret") == std::string::npos);
    }

private Q_SLOTS:
    void musubiCommandWithItsCacheCommandsAndPrompts() {
        Scratch scratch;
        scratch.write("data.toml", "[general]\nbatch_size = 3\n[[datasets]]\nvideo_directory = 'clips'\n");
        scratch.write("prompts.txt", "# two\na kite --w 832 --f 33 --l 4.5 --n blurry, dark\n\na hill --w 64\n");
        const ImportedSetup setup = read(scratch, "train.sh", kMusubiScript);
        QCOMPARE(setup.format, "musubi-tuner");
        expect(setup, {{"model.path", scratch / "models/high.safetensors"},
                       {"model.components.transformer_2", scratch / "models/low.safetensors"},
                       {"model.components.vae", scratch / "models/vae.safetensors"},
                       {"model.components.text_encoder", scratch / "models/t5.pth"},
                       {"model.variant", "2.2-I2V-A14B"},
                       {"data.path", scratch / "data.toml"},
                       {"output", scratch / "out/kite"},
                       {"train.lora_rank", 16},
                       {"train.lora_alpha", 1},
                       {"train.batch", 6},
                       {"train.epochs", 12},
                       {"train.steps", nullptr},
                       {"train.optimizer", "adamw8bit"},
                       {"train.learning_rate", 2e-4},
                       {"train.weight_decay", 0.1},
                       {"train.timestep_distribution", "logit_normal"},
                       {"train.timestep_shift", 3},
                       {"train.base_precision", "fp8"},
                       {"train.precision", "bf16"},
                       {"validation.epochs", 2},
                       {"parallel.offload", nullptr},
                       {"preview.prompts", Json::array({"a kite", "a hill"})},
                       {"preview.width", 832},
                       {"preview.frames", 33},
                       {"preview.guidance", 4.5},
                       {"preview.negative", "blurry, dark"}});
        QCOMPARE(reasonFor(setup, "--blocks_to_swap"), "import.planner_chooses");
        QCOMPARE(reasonFor(setup, "--optimizer_args eps"), "import.no_equivalent");
        QCOMPARE(std::ranges::count(setup.notes, "import.previews_alike", &Message::code), 1);
    }

    void miniMaxCommandsOfMusubiAndDiffSynth() {
        Scratch scratch;
        const std::string musubi = R"sh(
python minimax_h3_cache_latents.py --video_vae models/v.safetensors --audio_vae models/a.safetensors
python minimax_h3_cache_text_encoder_outputs.py --text_encoder models/qwen3vl_32b_minimax_h3_nvfp4_awq.safetensors
accelerate launch minimax_h3_train_network.py --dataset_config d.toml --dit models/h3.safetensors --max_timestep 900 \
    --network_module networks.lora_minimax_h3 --h3_guidance_loss_scale 3.5 --audio_loss_weight 0.5 --task )sh";
        const ImportedSetup setup = read(scratch, "m.sh", musubi + "fl2va");
        expect(setup, {{"model.path", scratch / "models/h3.safetensors"},
                       {"model.components.vae", scratch / "models/v.safetensors"},
                       {"model.components.audio_vae", scratch / "models/a.safetensors"},
                       {"model.components.text_encoder", nullptr},
                       {"train.guidance_loss", 3.5},
                       {"train.sound_weight", 0.5},
                       {"train.mask_ratios", {{"mask_image_head", 1}}},
                       {"train.timestep_shift", nullptr},
                       // Its documentation gives 0.9908 for the picture.
                       {"train.timestep_max", 991}});
        QCOMPARE(std::ranges::count(setup.notes, "import.first_frame_only", &Message::code), 1);
        QCOMPARE(refusal([&] { return read(scratch, "m.sh", musubi + "ref2va"); }).code, "import_unsupported");

        const ImportedSetup diffSynth = read(scratch, "d.sh", R"sh(
accelerate launch examples/minimax_h3/model_training/train.py --dataset_base_path clips --extra_inputs input_audio \
    --model_id_with_origin_paths "MiniMax/MiniMax-H3:FL2VA/transformer/model*.safetensors,MiniMax/MiniMax-H3:FL2VA/video_vae/source/model.safetensors" \
    --lora_base_model dit --lora_target_modules "qkv_proj,out_proj" --num_frames 124
)sh");
        expect(diffSynth, {{"model.path", "MiniMaxAI/MiniMax-H3"},
                           {"train.lora_targets", Json::array({"qkv_proj", "out_proj"})},
                           {"train.guidance_loss", nullptr},
                           {"data.frames", 124}});
        QCOMPARE(std::ranges::count(diffSynth.notes, "import.guidance_loss_on", &Message::code), 1);
    }

    void miniMaxConfigsOfAiToolkitAndDiffusionPipe() {
        Scratch scratch;
        const ImportedSetup toolkit = read(scratch, "t.yaml", R"(job: extension
config:
  name: h3
  process:
    - type: diffusion_trainer
      network: {type: lora, linear: 16, network_kwargs: {ignore_if_contains: [adaln_proj]}}
      model: {arch: minimax_h3, name_or_path: Comfy-Org/MiniMax-H3, assistant_lora_path: ostris/a/b.safetensors}
      train: {do_guidance_loss: true, guidance_loss_target: 3.5, audio_loss_multiplier: 2, timestep_type: shift}
      datasets:
        - {folder_path: a, do_audio: true, do_i2v: true, num_frames: 39}
        - {folder_path: b, do_audio: true, num_frames: 39}
)");
        expect(toolkit, {{"model.path", "MiniMaxAI/MiniMax-H3"},
                         {"train.guidance_loss", 3.5},
                         {"train.sound_weight", 2},
                         {"train.mask_ratios", {{"mask_no", 0.5}, {"mask_image_head", 0.5}}},
                         {"train.helper_lora", nullptr},
                         {"data.frames", 39}});
        QCOMPARE(reasonFor(toolkit, "model.assistant_lora_path"), "import.guidance_loss_instead");

        expect(read(scratch, "p.toml", R"(output_dir = 'runs'
[model]
type = 'minimax_h3'
diffusion_model = 'models/h3.safetensors'
audio_vae = 'models/a.safetensors'
text_encoders = [{path = 'models/q.safetensors', type = 'minimax'}]
shift = 8
cfg = 3
)"),
               {{"model.path", scratch / "models/h3.safetensors"},
                {"model.components.audio_vae", scratch / "models/a.safetensors"},
                {"model.components.text_encoder", scratch / "models/q.safetensors"},
                {"train.guidance_loss", 3},
                {"train.timestep_shift", 8}});
    }

    void musubiConfigAloneOrUnderItsCommand() {
        Scratch scratch;
        const ImportedSetup alone = read(scratch, "z.toml", kMusubiConfig);
        expect(alone, {{"train.lora_rank", 8},
                       {"train.lora_alpha", nullptr},
                       {"train.optimizer", "prodigy"},
                       {"train.learning_rate", 1},
                       {"train.warmup_steps", 40},
                       {"train.timestep_shift", 1}});
        const ImportedSetup other =
            read(scratch, "d.toml", withReplaced(kMusubiConfig, "prodigyopt.Prodigy", "DAdaptAdam"));
        QCOMPARE(reasonFor(other, "--learning_rate"), "import.other_optimizer_rate");
        const ImportedSetup pictures =
            read(scratch, "z.sh",
                 "accelerate launch zimage_train_network.py --config_file z --network_dim 64 "
                 "--base_weights helper.safetensors");
        expect(pictures,
               {{"train.lora_rank", 64}, {"train.steps", 800}, {"train.helper_lora", scratch / "helper.safetensors"}});
        for (const auto& entry : pictures.job.values().items())
            QVERIFY2(findSetting(entry.key()).appliesTo(Medium::Image), entry.key().c_str());
    }

    void diffusionPipeWithItsDataset() {
        Scratch scratch;
        scratch.write("data.toml", kPipeDataset);
        const ImportedSetup setup = read(scratch, "wan.toml", kPipeConfig);
        const auto source = [&](const char* folder, int width, int height, int frames, int repeats) {
            return Json{{"frames", frames}, {"repeats", repeats}, {"path", scratch / folder},
                        {"windows", 1},     {"width", width},     {"height", height}};
        };
        Json stills = source("stills", 1024, 1024, 1, 1);
        stills.update(
            {{"mask_folder", scratch / "cutouts"}, {"tag_order", "shuffle"}, {"keep_tags", 0}, {"tag_variants", 3}});
        expect(setup, {{"model.path", scratch / "models/Wan2.2-T2V-A14B"},
                       {"model.variant", "2.2-T2V-A14B-high-noise"},
                       {"data.path", scratch / "clips"},
                       {"data.width", 512},
                       {"data.frames", 65},
                       {"data.repeats", 4},
                       {"data.sources", {source("clips", 1280, 720, 65, 4), stills}},
                       {"train.lora_rank", 24},
                       {"train.batch", 12},
                       {"train.epochs", nullptr},
                       {"train.learning_rate", 2e-5},
                       {"train.timestep_distribution", "logit_normal"},
                       {"train.timestep_shift", 1},
                       {"train.timestep_min", 875},
                       {"train.base_precision", "fp8"},
                       {"train.save_every", 50}});
        expect(read(scratch, "go.sh", "deepspeed --num_gpus=2 train.py --deepspeed --config wan.toml"),
               {{"train.batch", 6}});
        QCOMPARE(refusal([&] { read(scratch, "data.toml", kPipeDataset); }).code, "import_dataset_config");
    }

    void quantisedBases() {
        Scratch scratch;
        const auto with = [](std::string text, const std::string& old, const std::string& now) {
            return text.replace(text.find(old), old.size(), now);
        };
        for (const auto& [type, base, products] :
             {std::tuple("FLOAT_8", "fp8", "same"), std::tuple("FLOAT_W8A8", "fp8", "auto"),
              std::tuple("INT_W8A8", "int8", "auto"), std::tuple("NFLOAT_4", "nf4", "same"),
              std::tuple("GGUF_A8_INT", "gguf", "same")}) {
            expect(read(scratch, "config.json", with(kOneTrainerConfig, "FLOAT_8", type)),
                   {{"train.base_precision", base}, {"train.products", products}});
        }
        for (const auto& [type, base] : {std::pair("convrot8", "int8"), std::pair("uint4", "nf4")}) {
            const std::string quantises = "quantize: true\n        qtype: ";
            expect(read(scratch, "kite.yaml", with(kToolkitConfig, "quantize: true", quantises + type)),
                   {{"train.base_precision", base}});
        }
    }

    void aiToolkit() {
        Scratch scratch;
        const ImportedSetup setup = read(scratch, "kite.yaml", kToolkitConfig);
        expect(setup, {{"model.path", "Wan-AI/Wan2.2-T2V-A14B-Diffusers"},
                       {"model.variant", "2.2-T2V-A14B-low-noise"},
                       {"output", scratch / "output/kite"},
                       {"data.path", scratch / "data/kite"},
                       {"data.frames", 33},
                       {"train.trigger_word", "k1te"},
                       {"train.preservation", 1},
                       {"train.preservation_class", "kite"},
                       {"data.mask_folder", scratch / "cutouts"},
                       {"data.mask_outside", 0.2},
                       {"train.mask_preservation", 0},
                       {"data.flip", 0.5},
                       {"data.tag_order", "shuffle"},
                       {"data.tag_dropout", 0.1},
                       {"data.keep_tags", 0},
                       {"train.lora_rank", 32},
                       {"train.lora_alpha", nullptr},
                       {"train.batch", 4},
                       {"train.steps", 2000},
                       {"train.ema_decay", nullptr},
                       {"train.caption_dropout", 0.05},
                       {"train.timestep_distribution", "logit_normal"},
                       {"preview.prompts", Json::array({"k1te in a storm", "a hill"})},
                       {"preview.guidance", 3.5}});
        const std::vector<DataSource> sources = readSources(setup.job);
        QCOMPARE(sources.size(), 3U);
        QCOMPARE(sources[1].width, 768);
        // What only the first folder asks for does not reach the other through [data].
        QCOMPARE(sources[2].role, SourceRole::Regularise);
        QVERIFY(sources[2].flip == 0 && sources[2].masks.folder.empty() && !sources[2].captions.shufflesTags);
        QCOMPARE(reasonFor(setup, "network.linear_alpha"), "import.unused");
        QCOMPARE(reasonFor(setup, "datasets[2].folder_path"), "import.computed");
    }

    void oneTrainer() {
        Scratch scratch;
        const ImportedSetup setup = read(scratch, "config.json", kOneTrainerConfig);
        expect(setup, {{"model.path", "hunyuanvideo-community/HunyuanVideo"},
                       {"data.path", scratch / "kites"},
                       {"data.mask_outside", 0.1},
                       {"data.flip", 0.5},
                       {"data.caption_lines", "alternatives"},
                       {"data.width", 960},
                       {"data.height", 544},
                       {"data.frames", 33},
                       {"data.repeats", 3},
                       {"train.lora_rank", 16},
                       {"train.lora_alpha", 1},
                       {"train.batch", 4},
                       {"train.epochs", 100},
                       {"train.warmup_steps", 100},
                       {"train.optimizer", "adamw8bit"},
                       {"train.timestep_shift", 7},
                       {"validation.epochs", 5},
                       {"preview.prompts", Json::array({"a kite"})},
                       {"preview.guidance", 6}});
        QCOMPARE(readSources(setup.job).size(), 2U);
        QCOMPARE(readSources(setup.job).back().role, SourceRole::Preserve);
        expect(read(scratch, "plain.json", withReplaced(kOneTrainerConfig, "training\": true", "training\": false")),
               {{"data.masks", "none"}, {"data.mask_outside", nullptr}});
        QCOMPARE(reasonFor(setup, "offset_noise_weight"), "");
    }

    void danlusOwnJobFileIsTakenAsItIs() {
        Scratch scratch;
        const ImportedSetup setup = read(scratch, "mine.toml", "[model]\npath = 'starter'\n[train]\nsteps = 7\n");
        QVERIFY(setup.job.values() == JobFile::read(scratch / "mine.toml").values());
    }

    void lokrDoraAndProdigyAreCarriedOver() {
        Scratch scratch;
        const auto musubi = [&](const char* network) {
            return read(scratch, "a.sh", withReplaced(kMusubiScript, "networks.lora_wan --network_dim 16", network));
        };
        const auto lokr = [](const Json& factor, const Json& rank, const Json& alpha) {
            return Json{{"train.method", "lokr"},
                        {"train.lokr_factor", factor},
                        {"train.lora_rank", rank},
                        {"train.lora_alpha", alpha}};
        };
        expect(musubi("networks.lokr --network_dim 16"), lokr(0, 16, 1));
        expect(musubi("lycoris.kohya --network_dim 100000 --network_args algo=lokr factor=4"),
               lokr(4, nullptr, nullptr));
        expect(musubi("lycoris.kohya --network_args algo=locon dora_wd=True"), {{"train.method", "dora"}});
        expect(read(scratch, "a.toml", withReplaced(kPipeConfig, "'lora'", "'lokr'\ndecompose_factor = 16")),
               lokr(16, 24, nullptr));

        const auto toolkit = [&](const char* part, const char* replacement) {
            return read(scratch, "a.yaml", withReplaced(kToolkitConfig, part, replacement));
        };
        expect(toolkit("type: lora", "type: lokr, lokr_full_rank: true, lokr_factor: 8"), lokr(8, nullptr, nullptr));
        expect(toolkit("type: lora", "type: dora"), {{"train.method", "dora"}, {"train.lora_rank", 32}});
        const ImportedSetup prodigy = toolkit("adamw8bit", "prodigy8bit");
        expect(prodigy, {{"train.optimizer", "prodigy"}, {"train.learning_rate", nullptr}});
        QCOMPARE(reasonFor(prodigy, "train.lr"), "import.prodigy_rate");

        const auto oneTrainer = [&](const std::string& options) {
            return read(scratch, "a.json",
                        withReplaced(kOneTrainerConfig, R"("batch_size")", options + R"(, "batch_size")"));
        };
        expect(oneTrainer(R"("peft_type": "LOKR", "lokr_dim": 8, "lora_rank": 64)"), lokr(0, 8, 1));
        expect(oneTrainer(R"("lora_decompose": true)"), {{"train.method", "dora"}});
        QCOMPARE(refusal([&] { oneTrainer(R"("peft_type": "LOKR", "lokr_weight_decompose": true)"); }).code,
                 refusal([&] { musubi("lycoris.kohya --network_args algo=loha"); }).code);
    }

    void otherModelsAndAdaptersAreRefusedByName() {
        Scratch scratch;
        const auto kindOf = [&](const char* name, const std::string& text) {
            return refusal([&] { read(scratch, name, text); }).arguments.dump();
        };
        for (const auto& [kind, name] : std::initializer_list<std::pair<std::string, const char*>>{
                 {kindOf("a.sh", withReplaced(kMusubiScript, "wan_train", "qwen_image_train")), "qwen_image"},
                 {kindOf("a.sh", withReplaced(kMusubiScript, "networks.lora_wan", "networks.loha")), "loha"},
                 {kindOf("a.toml", withReplaced(kPipeConfig, "'wan'", "'flux'")), "flux"},
                 {kindOf("a.yaml", withReplaced(kToolkitConfig, "wan22_14b", "chroma")), "chroma"},
                 {kindOf("a.yaml", withReplaced(kToolkitConfig, "encoder: false", "encoder: true")), "text_encoder"},
                 {kindOf("a.json", withReplaced(kOneTrainerConfig, "HUNYUAN_VIDEO", "SANA")), "SANA"}}) {
            QVERIFY2(kind.find(name) != std::string::npos, kind.c_str());
        }
        const Message damaged = refusal([&] { read(scratch, "a.toml", "a = 1\nb = \"C:\\data\"\n"); });
        QCOMPARE(damaged.code, "import_toml_damaged");
        QVERIFY(damaged.arguments.at("line") == 2);
    }

    void aDamagedSetupGivesAValidJobOrARefusal() {
        Scratch scratch;
        std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the same cases in every run.
        const std::string letters = "{}[],:= \n'\"#-0.e";
        for (const auto& [name, text] : {std::pair("a.sh", kMusubiScript),
                                         {"a.toml", kMusubiConfig},
                                         {"a.toml", kPipeConfig},
                                         {"a.yaml", kToolkitConfig},
                                         {"a.json", kOneTrainerConfig}}) {
            for (int round = 0; round < 150; ++round) {
                std::string damaged = text;
                damaged.replace(random() % damaged.size(), random() % 9, 1, letters[random() % letters.size()]);
                const fs::path setupFile = scratch / name;
                const auto contents = [&](const fs::path& file) { return file == setupFile ? damaged : kPipeDataset; };
                std::optional<ImportedSetup> setup;
                refusal([&] { setup = importSetup({setupFile, contents, [] { return 2; }}); });
                if (!setup) continue;
                JobFile again(scratch.path());
                again.fill(setup->job.values());
                QVERIFY2(again.values() == setup->job.values(), damaged.c_str());
            }
        }
    }
};

const Suite<LoraImportTests> kLoraImportSuite;

}  // namespace danlu::test

#include "lora_imports_test.moc"
