#include "runner/sampling.h"

#include <algorithm>

#include "base/error.h"
#include "job/settings.h"
#include "models/catalogue.h"
#include "runner/inference_session.h"
#include "runner/turbo_twin.h"
#include "tasks/task.h"

namespace danlu {
namespace {

void requireOutputApart(const SampleRequest& request) {
    std::vector<fs::path> inputs{request.lora, request.noise};
    for (const auto& [key, value] : request.settings.values().items()) {
        if (key.starts_with("preview.") && findSetting(key).kind == SettingKind::Path)
            inputs.emplace_back(value.get<std::string>());
    }
    std::error_code absent;
    const auto isOutput = [&](const fs::path& input) { return fs::equivalent(request.output, input, absent); };
    if (fs::is_directory(request.output, absent) || std::ranges::any_of(inputs, isOutput))
        throw InputError("sample_output_taken", {{"path", request.output.string()}});
}

}  // namespace

GeneratedFile sampleToFile(SampleRequest request, const Progress& progress) {
    if (!std::isfinite(request.strength)) throw InputError("strength_invalid");
    JobFile& settings = request.settings;
    std::unique_ptr<Model> model = openModel(ModelSource::from(settings));
    // The job's way of sampling is then the twin's.
    if (std::unique_ptr<Model> twin = openTurboTwin(settings, *model)) model = std::move(twin);
    const Task task = taskFor(*model);
    task.generator->acceptFiles(request.output, request.noise, settings);
    fillDefaults(settings, model->defaults(false), model->medium());
    requireOutputApart(request);
    GenerationRequest wanted{.settings = &settings,
                             .prompts = {settings.at("preview.prompts").front().get<std::string>()},
                             .jobFolder = request.jobFolder,
                             .noise = request.noise,
                             .output = request.output,
                             .warn = request.warn};
    // Loading the networks may take minutes, so bad input is found first.
    task.generator->check(wanted);
    const fs::path output = fs::absolute(request.output);
    makeFolder(output.parent_path());

    InferenceSession session(*model, {settings.at("parallel.devices"), settings.at("train.precision"), request.lora,
                                      request.strength, request.warn});
    wanted.computeType = session.computeType();
    const Generation generation = task.generator->prepare(wanted, session.pool());
    session.run([&](Rank& rank, Executor& executor) {
        generation.run(rank, executor, [&](int /*prompt*/) { return request.output; }, progress);
    });
    return generation.describe(output);
}

}  // namespace danlu
