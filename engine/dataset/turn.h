#pragma once

#include <cstdint>
#include <string>

namespace danlu {

/// One message of a conversation. A plain document is a single turn.
struct Turn {
    enum class Role : std::uint8_t { System, User, Assistant, Document };

    Role role = Role::Document;
    std::string text;
    /// A reply that is only context, and is not learnt.
    bool masked = false;

    [[nodiscard]] bool isLearnt() const { return role == Role::Document || (role == Role::Assistant && !masked); }
    bool operator==(const Turn&) const = default;
};

}  // namespace danlu
