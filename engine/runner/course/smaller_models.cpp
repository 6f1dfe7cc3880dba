#include "runner/course/smaller_models.h"

#include <c10/util/accumulate.h>

#include <algorithm>

#include "base/error.h"
#include "models/catalogue.h"

namespace danlu {
namespace {

/// Releases that are nearer in size are mostly the same network for another task.
constexpr double kClearlySmaller = 0.4;

double weightsIn(const Model& model) {
    double count = 0;
    for (const Unit& unit : model.trainable().network) {
        for (const WeightSpec& weight : unit.weights)
            count += static_cast<double>(c10::multiply_integers(weight.shape));
    }
    return count;
}

bool fitsWith(const JobSetup& setup, const Json& settings) try {
    JobFile file;
    file.fill(settings);
    file.fill(setup.given);
    JobSetup other = JobSetup::from(std::move(file), JobSetup::Purpose::Planning, setup.otherMachine);
    // They may have been counted as free of other jobs.
    other.machine = setup.machine;
    other.devices = setup.devices;
    return other.plan(other.scan()).chosen.fits;
} catch (const InputError&) {
    return false;
}

}  // namespace

std::optional<PlanAdvice> adviseSmallerModel(const JobSetup& setup) {
    const Release* own = findRelease(setup.file.at("model.path"));
    const auto isItsFamily = [&](const Family& family) {
        return family.name == setup.model->files().family ||
               (own != nullptr && std::ranges::count(family.releases, own->name, &Release::name) > 0);
    };
    const auto family = std::ranges::find_if(allFamilies(), isItsFamily);
    if (family == allFamilies().end()) return std::nullopt;

    if (const std::vector<Expert> experts = setup.model->experts(); experts.size() > 1) {
        // The last finishes a picture, so it can be previewed alone.
        std::string suffix = "-" + experts.back().name;
        std::ranges::replace(suffix, '_', '-');
        const Json settings{{"model.variant", (own != nullptr ? own->variant : setup.model->files().variant) + suffix}};
        if (fitsWith(setup, settings))
            return PlanAdvice{settings, {"plan.one_expert", {{"expert", Message{"part." + experts.back().name}}}}};
    }
    std::map<double, const Release*, std::greater<>> smaller;
    for (const Release& release : family->releases) {
        const double weights = weightsIn(*openOrOutlineModel({release.name}));
        if (weights <= kClearlySmaller * weightsIn(*setup.model)) smaller.emplace(weights, &release);
    }
    for (const auto& [weights, release] : smaller) {
        const Json settings{{"model.path", release->name}};
        if (fitsWith(setup, settings)) return PlanAdvice{settings, {"plan.smaller_model", {{"title", release->title}}}};
    }
    return std::nullopt;
}

}  // namespace danlu
