#pragma once

#include "helpers/encoder_checks.h"
#include "models/families/cosyvoice/flow/flow.h"
#include "models/families/cosyvoice/hyper_yaml.h"
#include "weights/renamed_weights.h"
#include "weights/stored_weights.h"

namespace danlu::test {

/// The miniature CosyVoice of one version, from speech tokens to sound.
struct MiniatureSound {
    explicit MiniatureSound(int version)
        : folder(goldenFile(c10::str("cosyvoice/v", version))),
          config(cosyvoice::parseHyperYaml(
              readFile(folder / (version == 1 ? "cosyvoice.yaml" : c10::str("cosyvoice", version, ".yaml"))), folder)),
          flow(cosyvoice::FlowConfig::parse(config.at("flow"),
                                            cosyvoice::MelConfig::parse(config.at("feat_extractor")))),
          golden(loadSafetensors(goldenFile(c10::str("cosyvoice/flow_v", version, ".safetensors")))) {}

    /// Throws unless the file holds exactly the declared tensors.
    [[nodiscard]] Component open(Network network, const char* file,
                                 const Renaming& layout = Renaming("original")) const {
        const auto stored = std::make_shared<StoredWeights>(weightSetAt(folder / file));
        const auto declared = declaredShapes(network).get<std::map<std::string, Shape>>();
        auto weights = std::make_shared<RenamedWeights>(stored, StoredShapes(*stored, "", layout, file), declared);
        TORCH_CHECK(weights->missing().empty(), file, " lacks ", *weights->missing().begin());
        for (const std::string& name : stored->names()) TORCH_CHECK(weights->uses(name), file, " also has ", name);
        return {std::move(network), std::move(weights)};
    }

    fs::path folder;
    Json config;
    cosyvoice::FlowConfig flow;
    TensorMap golden;
};

/// Its tensors and their elements.
inline Json sizeOf(const Network& network) {
    const auto shapes = declaredShapes(network).get<std::map<std::string, Shape>>();
    std::int64_t elements = 0;
    for (const auto& [name, shape] : shapes) elements += c10::multiply_integers(shape);
    return {shapes.size(), elements};
}

}  // namespace danlu::test
