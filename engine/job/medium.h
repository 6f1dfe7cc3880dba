#pragma once

#include <array>
#include <cstdint>

namespace danlu {

/// What a model makes, and so what its datasets hold. Images count as video.
enum class Medium : std::uint8_t { Video, Voice, Text };

inline constexpr std::array kAllMedia{Medium::Video, Medium::Voice, Medium::Text};

/// "video", "voice" or "text".
constexpr const char* nameOf(Medium medium) {
    switch (medium) {
        case Medium::Video:
            return "video";
        case Medium::Voice:
            return "voice";
        case Medium::Text:
            return "text";
    }
    return "";
}

}  // namespace danlu
