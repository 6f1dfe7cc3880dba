#include <QTest>

#include "importers/import.h"
#include "runner/job_setup.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// What an import gives must be a job that the planner takes, at the released model's size.
class ImportPlanTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void eachImportPlans_data() {  // NOLINT(readability-identifier-naming): Qt Test's name.
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("model");
        const QString diffSynth =
            "accelerate launch train.py --dataset_base_path d --num_frames 17 --lora_base_model dit "
            "--lora_target_modules q,k,v,o,ffn.0,ffn.2 --model_id_with_origin_paths Wan-AI/";
        QTest::newRow("DiffSynth") << diffSynth + "Wan2.1-T2V-1.3B:a.safetensors" << "";
        QTest::newRow("DiffSynth, one expert")
            << diffSynth + "Wan2.2-T2V-A14B:low_noise_model/a.safetensors --min_timestep_boundary 0.417" << "";
        QTest::newRow("FastVideo, HunyuanVideo")
            << "torchrun --nproc_per_node 2 fastvideo/train.py --model_type hunyuan_hf --data_json_path d --use_lora "
               "--pretrained_model_name_or_path FastVideo/FastHunyuan-diffusers --num_latent_t 32 --sp_size 2 "
               "--gradient_checkpointing --mixed_precision bf16 --num_frames 125"
            << "";
        QTest::newRow("FastVideo, Wan") << "torchrun fastvideo/training/wan_training_pipeline.py --num_latent_t 5 "
                                           "--model_path Wan-AI/Wan2.1-T2V-1.3B-Diffusers --lora_training True"
                                        << "";
        QTest::newRow("Open-Sora") << "torchrun --nproc_per_node 2 scripts/train.py stage3.py "
                                      "--ckpt-path hpcai-tech/OpenSora-STDiT-v2-stage3"
                                   << "";
        QTest::newRow("CosyVoice") << "torchrun --nproc_per_node 2 cosyvoice/bin/train.py --train_engine deepspeed "
                                      "--model llm --checkpoint m/llm.pt --train_data a --model_dir o "
                                      "--deepspeed_config ds.json"
                                   << "FunAudioLLM/CosyVoice2-0.5B";
        QTest::newRow("DeepSpeed") << R"({"train_batch_size": 2, "zero_optimization": {"stage": 3}})"
                                   << "Qwen/Qwen2.5-0.5B-Instruct";
    }

    static void eachImportPlans() {
        QFETCH(const QString, command);
        QFETCH(const QString, model);
        Scratch scratch;
        scratch.write("stage3.py", "bucket_config = {'240p': {16: (1.0, 2)}}\nmodel = dict(type='STDiT2-XL/2')\n");
        scratch.write("ds.json", R"({"train_micro_batch_size_per_gpu": 1, "zero_optimization": {"stage": 3}})");
        JobFile file = importSetup({scratch.write("setup", command.toStdString()),
                                    [](const fs::path& path) { return readFile(path); }, [] { return 2; }})
                           .job;
        if (!model.isEmpty()) file.set("model.path", model.toStdString());
        file.erase("data.path");
        file.fill({{"output", "out"}, {"parallel.devices", "2xH100"}, {"parallel.host_memory", "256GiB"}});
        JobSetup setup = JobSetup::from(std::move(file), JobSetup::Purpose::Planning);
        QVERIFY(setup.plan(setup.task.source->nominal(setup.job)).chosen.fits);
        QCOMPARE(std::ssize(setup.model->experts()), 1);
    }
};

const Suite<ImportPlanTests> kImportPlanSuite;

}  // namespace danlu::test

#include "import_plans_test.moc"
