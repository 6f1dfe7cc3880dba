#include "protocol/wire.h"

#include <algorithm>

namespace danlu {

void Wire::field(const char* key, std::optional<Medium>& medium) {
    if (isReading()) {
        const std::string name = has(key) ? m_source->at(key).get<std::string>() : "";
        const auto* known = std::ranges::find_if(kAllMedia, [&](Medium each) { return name == nameOf(each); });
        medium = known == kAllMedia.end() ? std::nullopt : std::optional(*known);
    } else if (medium) {
        (*m_target)[key] = nameOf(*medium);
    }
}

void Wire::inlined(Message& message) {
    if (isReading()) {
        m_source->get_to(message);
    } else {
        m_target->update(Json(message));
    }
}

bool Wire::has(const char* key) const {
    const auto found = m_source->find(key);
    return found != m_source->end() && !found->is_null();
}

}  // namespace danlu
