#include "app/media.h"

#include <algorithm>
#include <stdexcept>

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
    switch (medium) {
        case Medium::Video:
            return "style";
        case Medium::Voice:
            return "voice";
        case Medium::Text:
            return "text";
    }
    throw std::invalid_argument("There is no such medium");
}

Medium mediumOfJob(const Json& values) {
    for (const Setting& setting : allSettings()) {
        if (setting.media.size() == 1 && values.contains(setting.key)) return setting.media.front();
    }
    return mediumOfGoal(values.value("goal", ""));
}

}  // namespace danlu
