#pragma once

#include <array>
#include <cstdint>

namespace danlu {

/// What a model makes, and so what its datasets hold. A video model also trains on stills.
enum class Medium : std::uint8_t { Video, Image, Voice, Text };

inline constexpr std::array kAllMedia{Medium::Video, Medium::Image, Medium::Voice, Medium::Text};

/// "video", "image", "voice" or "text".
constexpr const char* nameOf(Medium medium) {
    switch (medium) {
        case Medium::Video:
            return "video";
        case Medium::Image:
            return "image";
        case Medium::Voice:
            return "voice";
        case Medium::Text:
            return "text";
    }
    return "";
}

}  // namespace danlu
