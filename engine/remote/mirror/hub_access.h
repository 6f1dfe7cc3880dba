#pragma once

#include <map>
#include <string>

namespace danlu::remote {

/// How the other machine reaches a hub.
struct HubAccess {
    bool isModelScope = false;
    /// A value for HF_ENDPOINT, or empty.
    std::string mirror;
    bool sendsToken = false;

    /// As `download --from` takes it.
    [[nodiscard]] std::string hub() const { return isModelScope ? "modelscope" : "huggingface"; }
    /// For `danlu-cli download` there. It has this computer's token for that one hub, and only with `sendsToken`.
    [[nodiscard]] std::map<std::string, std::string> environment() const;
};

}  // namespace danlu::remote
