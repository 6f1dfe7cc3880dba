// Runs a Wan model's transformer once, for wan_full_size.py: bench-wan-forward MODEL INPUTS OUTPUT

#include <iostream>

#include "models/catalogue.h"
#include "models/families/wan/dit/dit.h"

namespace danlu {
namespace {

void predict(const fs::path& folder, const fs::path& inputFile, const fs::path& outputFile) {
    const std::unique_ptr<Model> model = openModel({fs::absolute(folder)});
    const auto config = wan::DitConfig::parse(model->files().config(kTransformer));
    const TensorMap given = loadSafetensors(inputFile);
    const Tensor& latents = given.at("latents");
    const TensorMap inputs = wan::ditInputs(config, latents, given.at("timestep"), {&given.at("text"), 1}, {});
    const Tensor patches = runStreamed(model->trainable(), {inputs}, {})[0].at("prediction");
    saveSafetensors(outputFile, {{"prediction", wan::fromOutputPatches(config, patches, latents.sizes())}});
}

}  // namespace
}  // namespace danlu

int main(int argc, char** argv) {
    try {
        if (argc != 4) throw std::invalid_argument("Usage: bench-wan-forward MODEL INPUTS OUTPUT");
        danlu::predict(argv[1], argv[2], argv[3]);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
