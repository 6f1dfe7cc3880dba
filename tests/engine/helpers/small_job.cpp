#include "helpers/small_job.h"

#include "dataset/media/video_writer.h"
#include "helpers/encoder_checks.h"
#include "tasks/video/video_generator.h"

namespace danlu::test {

SmallJob::SmallJob() {
    int seed = 0;
    for (const fs::path name : {"a.mp4", "b.mp4", "c.mp4", "d.png"}) {
        m_scratch.write("data" / fs::path(name).replace_extension("txt"), "a red circle " + name.stem().string());
        writeVideo(data() / name, toFrames(Random(++seed).uniform({3, 9, 32, 32}, 1), 16));
    }
    JobFile job(m_scratch.path());
    job.fill({{"output", "out"},
              {"model.path", goldenFile("wan/model").string()},
              {"data.path", "data"},
              {"data.width", 32},
              {"data.height", 32},
              {"train.steps", 6},
              {"train.batch", 3},
              {"train.lora_rank", 4},
              {"train.lora_alpha", 2},
              {"train.save_every", 2},
              {"parallel.devices", "cpu:2"},
              {"preview.every", 0},
              {"preview.steps", 2}});
    m_scratch.write("job.toml", job.toToml());
}

JobFile SmallJob::settings(const std::vector<std::string>& assignments) const {
    JobFile job = JobFile::read(file());
    for (const std::string& assignment : assignments) job.assign(assignment);
    return job;
}

void SmallJob::train(const std::vector<std::string>& assignments,
                     const std::function<void(JobSetup&, PoolOptions&)>& adjust) const {
    JobSetup setup = JobSetup::from(settings(assignments));
    PoolOptions pool = PoolOptions::forDevices(setup.devices, 1);
    if (adjust) adjust(setup, pool);
    JobChannel channel(output(), listener, {});
    runTraining(std::move(setup), pool, channel, {.clock = clock});
}

std::vector<Json> SmallJob::events(const std::string& name) const {
    std::vector<Json> all = EventReader(JobFolder(output()).events()).readNew();
    std::erase_if(all, [&](const Json& event) { return event.at("event") != name; });
    return all;
}

Json SmallJob::column(const std::string& name, const std::string& key) const {
    Json values = Json::array();
    for (const Json& event : events(name)) values.push_back(event.at(key));
    return values;
}

TensorMap SmallJob::state(int step) const {
    return loadSafetensors(output() / "checkpoints" / ("step-" + std::to_string(step)) / "state.safetensors");
}

double distance(const TensorMap& tensors, const TensorMap& reference) {
    double error = 0;
    double norm = 0;
    for (const auto& [name, expected] : reference) {
        error += (tensors.at(name) - expected).to(at::kDouble).square().sum().item<double>();
        norm += expected.square().sum().item<double>();
    }
    return std::sqrt(error / norm);
}

}  // namespace danlu::test
