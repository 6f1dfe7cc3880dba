#include "conformance/miniature.h"

#include "helpers/training_checks.h"

namespace danlu::test {
namespace {

std::vector<Miniature>& registeredMiniatures() {
    static std::vector<Miniature> miniatures;
    return miniatures;
}

}  // namespace

Miniatures::Miniatures(const std::vector<Miniature>& miniatures) {
    std::ranges::copy(miniatures, std::back_inserter(registeredMiniatures()));
}

const std::vector<Miniature>& allMiniatures() {
    return registeredMiniatures();
}

void addMiniatureRows() {
    QTest::addColumn<int>("miniature");
    int index = 0;
    for (const Miniature& miniature : allMiniatures()) QTest::newRow(miniature.name.c_str()) << index++;
}

int currentIndex() {
    QFETCH(const int, miniature);
    return miniature;
}

const Miniature& currentMiniature() {
    return allMiniatures().at(currentIndex());
}

Specimen currentSpecimen() {
    SmallJob job;
    JobSetup setup = JobSetup::from(job.settings(currentMiniature().describe(job.scratch())));
    const SampleSet samples = collectSamples(setup.job, *setup.model);
    const std::shared_ptr<const Model> model = std::move(setup.model);
    return specimenOf(model, model->placeholder(samples.largest().bucket, samples.captions()));
}

bool wantsLongTests() {
    return qEnvironmentVariableIsSet("DANLU_LONG_TESTS");
}

Assignments operator+(Assignments settings, const Assignments& more) {
    settings.insert(settings.end(), more.begin(), more.end());
    return settings;
}

std::string replaceComponent(Scratch& scratch, const std::string& component, const Json& config, Network network) {
    const Component random = withRandomWeights(std::move(network), Random(1));
    TensorMap weights;
    for (const std::string& name : random.weights->names()) weights[name] = random.weights->tensor(name);
    scratch.write(component + "/config.json", config.dump());
    saveSafetensors(scratch / component / "diffusion_pytorch_model.safetensors", weights);
    return c10::str("model.components.", component, "=", component);
}

void trainOnCards(const SmallJob& job, int cards, const Assignments& settings) {
    job.train(settings + Assignments{c10::str("parallel.devices=cpu:", cards)},
              [cards](JobSetup& /*setup*/, PoolOptions& pool) { pool = simulatedRanks(cards); });
}

}  // namespace danlu::test
