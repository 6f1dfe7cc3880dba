#include "train/helper_lora.h"

#include "adapters/lora.h"
#include "nn/pass.h"
#include "train/export/adapter_file.h"
#include "weights/hub/hub_cache.h"

namespace danlu {
namespace {

constexpr const char* kHelperDown = "helper.down";
constexpr const char* kHelperUp = "helper.up";

/// Joins the two low-rank terms into one, so that the helper costs no products of its own. A DoRA's gains multiply
/// both.
class WithHelper final : public LinearAdapter {
public:
    WithHelper(std::shared_ptr<const Adapter> own, double scale) : m_own(std::move(own)), m_scale(scale) {}

    [[nodiscard]] AdaptedWeight adapt(const Weights& module, LinearWeight weight) const override {
        AdaptedWeight adapted = m_own ? m_own->adapt(module, std::move(weight)) : AdaptedWeight{std::move(weight), {}};
        LowRank& term = adapted.lowRank;
        term.scale = m_scale;
        const Tensor down = module.optional(kHelperDown);
        if (!down.defined()) return adapted;
        term.down = term.down.defined() ? at::cat({term.down, down}) : down;
        term.up = term.up.defined() ? at::cat({term.up, module[kHelperUp]}, 1) : module[kHelperUp];
        return adapted;
    }

private:
    std::shared_ptr<const Adapter> m_own;
    double m_scale;
};

AdapterSet outlineOfHelper(const Model& model) {
    constexpr std::int64_t kBytesOfElement = 2;
    const std::map<std::string, Shape> modules = adaptableModules(model.trainable().network);
    std::int64_t elementsOfRank = 0;
    for (const auto& [module, matrix] : modules) elementsOfRank += matrix[0] + matrix[1];
    const std::int64_t rank = model.helperLora().value().bytes / kBytesOfElement / elementsOfRank;
    return AdapterSet::fresh({.rank = static_cast<int>(std::max<std::int64_t>(rank, 1))}, modules, Random(0), {});
}

}  // namespace

fs::path cachedHelperLora(const Model& model) {
    const std::optional<HubFiles> helper = model.helperLora();
    if (!helper) return {};
    for (const fs::path& folder : findInHubCache(helper->repository, helper->modelScopeRepository)) {
        if (std::error_code absent; fs::exists(folder / helper->patterns.front(), absent))
            return folder / helper->patterns.front();
    }
    return {};
}

void attachHelperLora(Trainee& trainee, const Model& model, const fs::path& file, double scale) {
    const AdapterSet helper =
        file.empty() ? outlineOfHelper(model) : readTrainedAdapters(file, model, {.rank = 1, .alpha = scale});
    std::map<std::string, std::string> storedNames;
    // Not the model's, which lacks the units of a token route.
    const Network& network = *trainee.network;
    const auto joined = std::make_shared<const WithHelper>(trainee.adapter, scale);
    for (std::size_t unit = 0; unit < network.size(); ++unit) {
        for (const WeightSpec& spec : network[unit].weights) {
            for (const auto& [role, own] : {std::pair(kLoraDown, kHelperDown), std::pair(kLoraUp, kHelperUp)}) {
                const auto found = helper.shapes.find(c10::str(moduleOf(spec.name), ".", role));
                if (!spec.name.ends_with(".weight") || found == helper.shapes.end()) continue;
                const std::string name = c10::str(moduleOf(spec.name), ".", own);
                trainee.parameters[unit].push_back(
                    {name, found->second, spec.fullPrecision ? at::kFloat : trainee.computeType, false});
                storedNames[name] = found->first;
            }
        }
    }
    // The helper is part of the base that preservation matches, or that would teach the adapter to undo it.
    const auto alone = std::make_shared<const WithHelper>(nullptr, scale);
    trainee.adaptWith([joined, alone, own = trainee.adapter](const Pass& pass) -> const LinearAdapter* {
        if (pass.generates) return own.get();
        return pass.isBase ? alone.get() : joined.get();
    });
    trainee.source = [others = std::move(trainee.source), values = helper.values,
                      storedNames](const std::string& name) {
        const auto found = storedNames.find(name);
        return found == storedNames.end() ? others(name) : values(found->second);
    };
}

}  // namespace danlu
