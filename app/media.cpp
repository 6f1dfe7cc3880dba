#include "app/media.h"

#include <algorithm>

#include "job/settings.h"

namespace danlu {

std::optional<Medium> mediumNamed(const Json& name) {
    const auto* const found = std::ranges::find_if(kAllMedia, [&](Medium medium) { return name == nameOf(medium); });
    return found == kAllMedia.end() ? std::nullopt : std::optional(*found);
}

Medium mediumOfGoal(const std::string& goal) {
    return mediumNamed(goal).value_or(Medium::Video);
}

std::string usualGoal(Medium medium) {
    return medium == Medium::Video ? "style" : nameOf(medium);
}

Medium mediumOfJob(const Json& values) {
    for (const Setting& setting : allSettings()) {
        if (setting.media.size() == 1 && values.contains(setting.key)) return setting.media.front();
    }
    return mediumOfGoal(values.value("goal", ""));
}

}  // namespace danlu
