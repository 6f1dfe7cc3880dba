#include "app/media.h"

#include <algorithm>
#include <stdexcept>

#include "job/settings.h"

namespace danlu {

Medium mediumOfGoal(const std::string& goal) {
    if (goal.starts_with("image_")) return Medium::Image;
    const auto* named = std::ranges::find_if(kAllMedia, [&](Medium medium) { return goal == usualGoal(medium); });
    return named == kAllMedia.end() ? Medium::Video : *named;
}

std::string usualGoal(Medium medium) {
    switch (medium) {
        case Medium::Video:
            return "style";
        case Medium::Image:
            return "image_style";
        case Medium::Voice:
            return "voice";
        case Medium::Text:
            return "text";
    }
    throw std::invalid_argument("There is no such medium");
}

const char* trialExtensionOf(Medium medium) {
    switch (medium) {
        case Medium::Video:
            return ".mp4";
        case Medium::Image:
            return ".png";
        case Medium::Voice:
            return ".wav";
        case Medium::Text:
            return ".txt";
    }
    throw std::invalid_argument("There is no such medium");
}

Medium mediumOfJob(const Json& values) {
    for (const Setting& setting : allSettings()) {
        if (setting.media.size() == 1 && !setting.namesComponent() && values.contains(setting.key))
            return setting.media.front();
    }
    return mediumOfGoal(values.value("goal", ""));
}

}  // namespace danlu
