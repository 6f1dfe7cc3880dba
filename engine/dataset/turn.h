#pragma once

#include <cstdint>
#include <string>

namespace danlu {

/// One message of a conversation. A plain document is a single turn.
struct Turn {
    enum class Role : std::uint8_t { System, User, Assistant, Document };

    Role role = Role::Document;
    std::string text;

    bool operator==(const Turn&) const = default;
};

}  // namespace danlu
