#pragma once

#include <array>
#include <cstdint>

namespace danlu {

/// What a model makes, and so what its datasets hold. Images count as video.
enum class Medium : std::uint8_t { Video, Voice, Text };

inline constexpr std::array kAllMedia{Medium::Video, Medium::Voice, Medium::Text};

/// "video", "voice" or "text".
constexpr const char* nameOf(Medium medium) {
    return medium == Medium::Video ? "video" : medium == Medium::Voice ? "voice" : "text";
}

}  // namespace danlu
