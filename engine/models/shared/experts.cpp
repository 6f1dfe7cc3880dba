#include "models/shared/experts.h"

namespace danlu {

Network networkOfExperts(const Network& network, std::span<const Expert> experts) {
    if (experts.size() == 1 && experts[0].prefix.empty()) return network;
    Network all;
    for (int index = 0; index < std::ssize(experts); ++index) {
        const std::string& prefix = experts[index].prefix;
        TORCH_CHECK(prefix.ends_with('.'), "An expert's prefix is a module's name and a dot");
        for (Unit unit : network) {
            unit.name.insert(0, prefix);
            for (WeightSpec& weight : unit.weights) weight.name.insert(0, prefix);
            unit.run = [run = unit.run, module = prefix.substr(0, prefix.size() - 1)](
                           const Weights& weights, const TensorMap& inputs, Pass& pass) {
                return run(weights.in(module), inputs, pass);
            };
            unit.expert = index;
            all.push_back(std::move(unit));
        }
    }
    return all;
}

}  // namespace danlu
