#include "importers/import.h"

#include <QTest>
#include <algorithm>
#include <random>

#include "base/text_files.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

// Raw strings stay outside the class, where they would confuse moc.
const std::string kDeepSpeed = R"({
    // four cards
    "train_micro_batch_size_per_gpu": 2, "gradient_accumulation_steps": 3, "gradient_clipping": "auto",
    "bf16": {"enabled": true}, "flops_profiler": {"enabled": true},
    "optimizer": {"type": "AdamW", "params": {"lr": 3e-5, "betas": [0.9, 0.95]}},
    "scheduler": {"type": "WarmupCosineLR", "params": {"warmup_num_steps": 50, "total_num_steps": 900}},
    "zero_optimization": {"stage": 2, "offload_optimizer": {"device": "nvme"}, "contiguous_gradients": true}
})";

const std::string kDiffSynth = R"sh(#!/bin/bash
DATA="my clips"
RANK=${RANK:-64}
CUDA_VISIBLE_DEVICES=1,2,3 accelerate launch --config_file accelerate.yaml train.py \
    --dataset_base_path "$DATA" --dataset_metadata_path "$DATA/list.csv" \
    --height=544 --width=960 --num_frames 33 \
    # --num_epochs 9 \
    --model_id_with_origin_paths "Wan-AI/Wan2.1-T2V-14B:Wan2.1_VAE.pth,Wan-AI/Wan2.1-T2V-14B:diffusion*.safetensors" \
    --lora_base_model dit --lora_rank $RANK --lora_target_modules 'q, v' --gradient_accumulation_steps 2 \
    --learning_rate $(touch executed) --hub_token hf_secret --output_path out > log.txt 2>&1
)sh";

const std::string kFastVideo = R"sh(
training=(--data_json_path latents/index.json --num_latent_t 8 --num_frames 93
          --train_batch_size 2 --gradient_accumulation_steps 3 --sp_size 4 --max_train_steps 640)
torchrun --nnodes 2 --nproc_per_node 4 fastvideo/train.py "${training[@]}" --use_lora --lora_rank 8 \
    --pretrained_model_name_or_path hunyuanvideo-community/HunyuanVideo --ema_decay 0.99 \
    --validation_guidance_scale "3.5,6" --output_dir=runs/a
)sh";

const std::string kOpenSora = R"py("""Short clips."""
import os
root = 'data'
dataset = dict(type="VariableVideoTextDataset", data_path=root + "/list.csv", frame_interval=2, num_frames=None)
model = dict(type="STDiT2-XL/2", from_pretrained="/models/stdit2")
bucket_config = {"240p": {1: (1.0, 10), 16: (0.5, 2 * 2),  # a comment
                          64: (0.0, None)}}
mask_ratios = dict(mask_no=0.9, mask_image_head=0.1)
grad_checkpoint = False
lr = 1e-5
seed = os.system("touch executed")
)py";

const std::string kCosyVoice = R"sh(
for model in llm flow hifigan; do
  torchrun --nproc_per_node=2 ../cosyvoice/bin/train.py --train_engine $engine --config conf.yaml --model $model \
    --train_data data/train.list --checkpoint voice/$model.pt --model_dir `pwd`/exp/$model --use_amp \
    --deepspeed_config ds.json
done
)sh";

const std::string kCosyVoiceConfig = R"(llm: !new:cosyvoice.llm.llm.Qwen2LM
    llm_input_size: !ref <size> * 2
train_conf:
    optim: adam
    optim_conf: {lr: 1e-5}  # for finetuning
    scheduler: constantlr
    scheduler_conf: {warmup_steps: 2500}
    max_epoch: 20
    grad_clip: 5
)";

const std::string kFastVideoConfig = R"(models:
  student:
    _target_: fastvideo.train.models.wan.WanModel
    init_from: Wan-AI/Wan2.1-T2V-1.3B-Diffusers
    lora: {enable: true, rank: 8}
training:
  distributed: {num_gpus: 2}
  data: {data_path: clips/encoded, num_latent_t: 5, train_batch_size: 3}
  optimizer: {learning_rate: 3.0e-5, betas: [0.9, 0.95]}
)";

}  // namespace

class ImportTests : public QObject {
    Q_OBJECT

    static ImportedSetup read(Scratch& scratch, const std::string& text) {
        return importSetup({scratch.write("setup", text),
                            [](const fs::path& file) { return readText(file, kLargestSetupFile); }, [] { return 4; }});
    }

    /// Empty if the option was carried over.
    static std::string whyOmitted(const ImportedSetup& setup, const std::string& name) {
        for (const auto& [names, reason] : setup.omitted) {
            if (std::ranges::count(names, name) > 0) return reason.code;
        }
        return {};
    }

private Q_SLOTS:
    void deepSpeed() {
        Scratch scratch;
        const ImportedSetup setup = read(scratch, kDeepSpeed);
        const Json expected{{"version", 1},
                            {"train.method", "full"},
                            {"train.batch", 24},
                            {"train.precision", "bf16"},
                            {"train.optimizer", "adamw"},
                            {"train.learning_rate", 3e-5},
                            {"train.weight_decay", 0},
                            {"train.schedule", "cosine"},
                            {"train.warmup_steps", 50},
                            {"train.steps", 900},
                            {"parallel.stage", 2},
                            {"parallel.offload", Json::array({"optimizer"})}};
        QCOMPARE(toLine(Json::diff(expected, setup.job.values())), "[]");
        QCOMPARE(whyOmitted(setup, "optimizer.params.betas"), "import.fixed");
        QCOMPARE(whyOmitted(setup, "gradient_clipping"), "import.automatic");
        QCOMPARE(whyOmitted(setup, "flops_profiler.enabled"), "import.no_equivalent");
        QCOMPARE(setup.missing, (std::vector<std::string>{"output", "model.path", "data.path"}));
    }

    void choicesAreReadInAnyCase() {
        Scratch scratch;
        for (const std::string type : {"ADAMW", "adamW", "adam"}) {
            const Json config{{"train_batch_size", 4}, {"optimizer", {{"type", type}}}};
            QCOMPARE(read(scratch, config.dump()).job.at("train.optimizer").get<std::string>(), "adamw");
        }
    }

    void diffSynthWithItsAccelerateConfig() {
        Scratch scratch;
        scratch.write("accelerate.yaml", "deepspeed_config:\n  zero_stage: 3\nmixed_precision: 'bf16'\n");
        const ImportedSetup setup = read(scratch, kDiffSynth);
        const Json expected{{"version", 1},
                            {"output", (scratch / "out").string()},
                            {"model.path", "Wan-AI/Wan2.1-T2V-14B"},
                            {"data.path", (scratch / "my clips/list.csv").string()},
                            {"data.width", 960},
                            {"data.height", 544},
                            {"data.frames", 33},
                            {"data.windows", 1},
                            {"train.method", "lora"},
                            {"train.lora_rank", 64},
                            {"train.lora_targets", Json::array({"q", "v"})},
                            {"train.epochs", 1},
                            {"train.batch", 6},
                            {"train.precision", "bf16"},
                            {"parallel.devices", "1,2,3"},
                            {"parallel.stage", 3}};
        QCOMPARE(toLine(Json::diff(expected, setup.job.values())), "[]");
        QCOMPARE(whyOmitted(setup, "--learning_rate"), "import.computed");
        QCOMPARE(whyOmitted(setup, "--hub_token"), "import.no_equivalent");
        QVERIFY(!fs::exists(scratch / "executed") && !fs::exists("executed"));
    }

    void fastVideo() {
        Scratch scratch;
        const ImportedSetup setup = read(scratch, kFastVideo);
        QCOMPARE(setup.format, "FastVideo");
        const Json expected{{"train.batch", 12},       {"parallel.sequence", 4},
                            {"data.frames", 29},       {"preview.frames", 93},
                            {"train.lora_rank", 8},    {"train.lora_alpha", 256},
                            {"train.steps", 640},      {"train.caption_dropout", 0.1},
                            {"preview.guidance", 3.5}, {"model.path", "hunyuanvideo-community/HunyuanVideo"}};
        for (const auto& [key, value] : expected.items()) QVERIFY2(setup.job.at(key) == value, key.c_str());
        QCOMPARE(whyOmitted(setup, "--ema_decay"), "import.unused");
    }

    void openSora() {
        Scratch scratch;
        const ImportedSetup setup = read(scratch, kOpenSora);
        const Json buckets{{"240p", {{"1", {1.0, 40}}, {"16", {0.5, 16}}, {"64", Json::array({0.0})}}}};
        const Json expected{{"version", 1},
                            {"model.path", "/models/stdit2"},
                            {"data.path", (scratch / "data/list.csv").string()},
                            {"data.frame_interval", 2},
                            {"data.bucket_config", buckets},
                            {"train.method", "full"},
                            {"train.mask_ratios", {{"mask_no", 0.9}, {"mask_image_head", 0.1}}},
                            {"train.learning_rate", 1e-5}};
        QCOMPARE(toLine(Json::diff(expected, setup.job.values())), "[]");
        QCOMPARE(whyOmitted(setup, "seed"), "import.computed");
        QCOMPARE(whyOmitted(setup, "grad_checkpoint"), "import.planner_chooses");
        QVERIFY(JobFile::read(scratch.write("job.toml", setup.job.toToml())).values() == expected);
    }

    void setupsSavedOnWindowsMeanTheSame() {
        Scratch scratch;
        for (const std::string& text : {kDeepSpeed, kDiffSynth, kFastVideo, kOpenSora, kCosyVoice, kFastVideoConfig}) {
            const std::string saved = "\xEF\xBB\xBF" + QString::fromStdString(text).replace("\n", "\r\n").toStdString();
            QVERIFY(read(scratch, saved).job.values() == read(scratch, text).job.values());
        }
    }

    void cosyVoiceWithItsConfigs() {
        Scratch scratch;
        scratch.write("conf.yaml", kCosyVoiceConfig);
        scratch.write("ds.json", kDeepSpeed);
        scratch.write("data/train.list", "data/a/parquet/0.tar\ndata/a/parquet/1.tar\ndata/b/parquet/0.tar\n");
        for (const char* folder : {"data/a", "data/b"}) scratch.write(fs::path(folder) / "wav.scp", "");
        const ImportedSetup plain = read(scratch, "engine=torch_ddp\n" + kCosyVoice);
        const Json expected{{"version", 1},
                            {"output", (scratch / "exp/llm").string()},
                            {"model.path", (scratch / "voice").string()},
                            {"data.path", (scratch / "data/a").string()},
                            {"data.sources", Json::array({{{"path", (scratch / "data/b").string()}}})},
                            {"train.method", "full"},
                            {"train.part", "llm"},
                            {"train.epochs", 20},
                            {"train.learning_rate", 1e-5},
                            {"train.weight_decay", 0},
                            {"train.max_grad_norm", 5},
                            {"train.precision", "bf16"}};
        QCOMPARE(toLine(Json::diff(expected, plain.job.values())), "[]");
        QCOMPARE(plain.notes.front().code, "import.loop");

        const ImportedSetup sharded = read(scratch, "engine=deepspeed\n" + kCosyVoice);
        QCOMPARE(sharded.job.at("train.learning_rate").get<double>(), 3e-5);
        QVERIFY(sharded.job.at("parallel.stage") == 2);
        fs::remove(scratch / "data/b/wav.scp");
        QCOMPARE(read(scratch, kCosyVoice).missing, std::vector<std::string>{"data.path"});
    }

    void anOpenSoraCommandOverridesItsConfig() {
        Scratch scratch;
        const std::string command = "torchrun --nproc_per_node 2 scripts/train.py c.py --data-path a.csv --lr 3e-6";
        QVERIFY(!refusal([&] { read(scratch, command); }).code.empty());
        scratch.write("c.py", kOpenSora);
        const ImportedSetup setup = read(scratch, command + " --ckpt-path /stage3");
        QVERIFY(setup.job.at("model.path") == "/stage3");
        QVERIFY(setup.job.at("data.path") == (scratch / "a.csv").string());
        QCOMPARE(setup.job.at("train.learning_rate").get<double>(), 3e-6);
        QVERIFY(setup.job.at("data.bucket_config")["240p"]["1"][1] == 20);
    }

    void fastVideoConfigAloneOrWithItsCommand() {
        Scratch scratch;
        scratch.write("clips/merge.txt", "");
        scratch.write("lora.yaml", kFastVideoConfig);
        const ImportedSetup setup = read(scratch, kFastVideoConfig);
        const Json expected{{"train.method", "lora"}, {"train.lora_rank", 8},
                            {"train.batch", 6},       {"train.learning_rate", 3e-5},
                            {"data.frames", 17},      {"data.path", (scratch / "clips/merge.txt").string()}};
        for (const auto& [key, value] : expected.items()) QVERIFY2(setup.job.at(key) == value, key.c_str());
        QCOMPARE(whyOmitted(setup, "training.optimizer.betas"), "import.no_equivalent");
        const std::string command = "torchrun -m fastvideo.train.entrypoint.train --config lora.yaml";
        QVERIFY(read(scratch, command + " --models.student.lora.rank 4").job.at("train.lora_rank") == 4);
    }

    void splitTrainingTakesTheClipsAndTheOneExpert() {
        Scratch scratch;
        const std::string start =
            "accelerate launch train.py --lora_base_model dit --model_id_with_origin_paths "
            "Wan-AI/Wan2.2-T2V-A14B:low_noise_model/model.safetensors --dataset_base_path ";
        const std::string training = start + "./cache --output_path out --task sft:train";
        const ImportedSetup setup =
            read(scratch, start + "clips --num_frames 9 --output_path cache --task sft:data_process\n" + training);
        QVERIFY(setup.job.at("data.path") == (scratch / "clips").string());
        QVERIFY(setup.job.at("data.frames") == 9);
        QVERIFY(setup.job.at("model.variant") == "2.2-T2V-A14B-low-noise");
        QCOMPARE(read(scratch, training).missing, std::vector<std::string>{"data.path"});
    }

    void otherKindsOfTrainingAreRefusedByName() {
        Scratch scratch;
        const std::string diffSynth = "accelerate launch train.py --dataset_base_path d ";
        const std::string cosyVoice = "torchrun train.py --train_data a --model_dir b --model ";
        const std::vector<std::pair<std::string, std::string>> setups{
            {"torchrun wan_distillation_pipeline.py --num_latent_t 5", "distillation"},
            {"torchrun ltx2_training_pipeline.py --num_latent_t 5", "method"},
            {"torchrun wan_training_pipeline.py --num_latent_t 5 --VSA_sparsity 0.9", "sparse"},
            {"torchrun fastvideo/train.py --model_type mochi", "model"},
            {kFastVideoConfig + "method:\n  _target_: fastvideo.DMD2Method\n", "method"},
            {diffSynth + "--lora_base_model vace", "network"},
            {diffSynth + "--model_id_with_origin_paths PAI/Wan2.1-Fun-1.3B-InP:a.safetensors", "model"},
            {diffSynth + "--extra_inputs input_image,end_image", "input"},
            {diffSynth + "--task direct_distill", "distillation"},
            {"python examples/flux/model_training/train.py --dataset_base_path d", "model"},
            {"bucket_config = {}\nmodel = dict(type='STDiT3-XL/2')", "opensora"},
            {cosyVoice + "hifigan --checkpoint m/hift.pt", "voice_part"},
            {cosyVoice + "llm --checkpoint m/llm.pt --dpo", "preference"},
            {cosyVoice + "llm", "from_scratch"}};
        for (const auto& setup : setups) {
            const Message reason = refusal([&] { read(scratch, setup.first); });
            QCOMPARE(reason.code, "import_unsupported");
            QCOMPARE(reason.arguments.at("kind").get<Message>().code, "import.kind." + setup.second);
        }
    }

    void damagedDocumentsNameTheirLine() {
        Scratch scratch;
        QVERIFY(refusal([&] { read(scratch, "{\n\"train_batch_size\": 4,\n}"); }).arguments.at("line") == 3);
        QVERIFY(refusal([&] { read(scratch, "models:\n  a: 1\n b: 2\n"); }).arguments.at("line") == 3);
        std::string aliases = "models:\n  a0: &a0 [x, x]\n";
        for (int level = 1; level < 30; ++level) {
            aliases += QString("  a%1: &a%1 [*a%2, *a%2]\n").arg(level).arg(level - 1).toStdString();
        }
        QCOMPARE(refusal([&] { read(scratch, aliases); }).code, "import_too_complex");
    }

    void otherFilesAreRefused() {
        Scratch scratch;
        const auto codeFor = [&](const std::string& text) { return refusal([&] { read(scratch, text); }).code; };
        QCOMPARE(codeFor(""), "import_unknown");
        QCOMPARE(codeFor("python inference.py --prompt cat"), "import_unknown");
        QCOMPARE(codeFor(kDeepSpeed.substr(0, 90)), "import_json_damaged");
        QCOMPARE(codeFor("a = " + std::string(5000, '[')), "import_too_complex");
        std::string doubling = "a=xxxxxxxx\n";
        for (int round = 0; round < 60; ++round) doubling += "a=$a$a\n";
        QCOMPARE(codeFor(doubling), "import_too_complex");
    }

    void aDamagedSetupGivesAReadableJobOrARefusal() {
        Scratch scratch;
        std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the same cases in every run.
        const std::string letters = "{}[](),:=$\\ \n'\"#-0.e";
        for (const std::string& text : {kDeepSpeed, kDiffSynth, kFastVideo, kOpenSora, kCosyVoice, kFastVideoConfig}) {
            for (int round = 0; round < 100; ++round) {
                std::string damaged = text;
                for (int edit = 0; edit < 3; ++edit) {
                    damaged.replace(random() % damaged.size(), random() % 6, 1, letters[random() % letters.size()]);
                }
                std::optional<ImportedSetup> setup;
                refusal([&] {
                    setup =
                        importSetup({scratch / "setup", [&](const fs::path&) { return damaged; }, [] { return 2; }});
                });
                if (!setup) continue;
                JobFile again(scratch.path());
                again.fill(setup->job.values());
                QVERIFY2(again.values() == setup->job.values(), damaged.c_str());
            }
        }
    }
};

const Suite<ImportTests> kImportSuite;

}  // namespace danlu::test

#include "import_test.moc"
