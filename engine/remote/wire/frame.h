#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

// docs/contributing/remote.md describes the protocol.

namespace danlu::remote {

inline constexpr int kProtocolVersion = 1;
/// The server's first line begins with this. Whatever the login prints before it is skipped.
inline constexpr std::string_view kGreetingMark = "DANLU-SERVE ";

/// The most of a file that one frame carries.
inline constexpr std::int64_t kLargestSlice = 16 << 20;

struct Frame {
    Json header = Json::object();
    std::string payload;
};

struct Greeting {
    int protocol = 0;
    std::string version;
    /// Tells builds of one version apart. Empty if the installation has no such record.
    std::string build;

    static Greeting own();
    [[nodiscard]] bool suits(const Greeting& other) const;
};

/// A negative time waits for ever. These give false or nothing once the peer is gone, silent, or talks nonsense.
bool writeBytes(int descriptor, std::string_view bytes, std::chrono::milliseconds patience);
bool writeGreeting(int descriptor, const Greeting& greeting);
std::optional<Greeting> readGreeting(int descriptor);
std::string encode(const Frame& frame);
std::optional<Frame> readFrame(int descriptor, std::int64_t largestPayload, std::chrono::milliseconds patience);

/// Null unless the text is an object that is safe to copy and to show: it is not nested deeply, and whatever in it
/// looks like a Message is one.
Json parseUntrusted(std::string_view text);

}  // namespace danlu::remote
