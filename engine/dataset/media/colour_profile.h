#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace danlu {

/// Turns pixels into sRGB from the colours of an ICC profile.
class ColourProfile {
public:
    /// Nothing unless the bytes are a sound profile of RGB or grey.
    static std::optional<ColourProfile> from(const std::string& bytes);

    /// In place. Grey pixels have three equal values.
    void toSrgb(std::span<std::uint8_t> rgb) const;

private:
    std::shared_ptr<void> m_transform;
};

}  // namespace danlu
