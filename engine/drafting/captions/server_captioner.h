#pragma once

#include <chrono>

#include "drafting/captions/captioner.h"

namespace danlu::drafting::captions {

/// Not OPENAI_API_KEY, which is often set for other programs and would then go to whatever address is entered.
inline constexpr const char* kKeyVariable = "DANLU_CAPTION_KEY";

/// A model behind an OpenAI-compatible address.
struct CaptionServer {
    /// Reads the key from kKeyVariable, and sends nothing. Throws InputError.
    static CaptionServer at(const std::string& address, const std::string& model);

    /// Of its chat completions.
    std::string address;
    std::string model;
    std::string key;
    /// On this computer or its private network.
    bool isNearby = false;
    /// For one answer. A local server may first have to load its model.
    std::chrono::milliseconds patience = std::chrono::minutes(5);
    /// Before the first retry. It doubles for each further one.
    std::chrono::milliseconds pause = std::chrono::seconds(2);

    /// What will be sent there.
    [[nodiscard]] Message disclosure() const;
};

std::unique_ptr<Captioner> serverCaptioner(CaptionServer server);

}  // namespace danlu::drafting::captions
