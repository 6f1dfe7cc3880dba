#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace danlu {

struct HttpRequest {
    std::string address;
    /// Credentials among them are not passed on when the answer redirects to another server.
    std::vector<std::string> headers;
    /// Asks for the rest from this byte on. A server may send everything nevertheless, with the status 200.
    std::int64_t from = 0;
};

struct HttpAnswer {
    /// 0 if no server answered.
    int status = 0;
    /// Why the transfer broke off, in libcurl's words; empty if it did not.
    std::string failure;
    bool timedOut = false;
    std::string linkHeader;
    /// How long the server asks to be left alone.
    std::chrono::seconds retryAfter{0};

    [[nodiscard]] bool succeeded() const { return failure.empty() && status / 100 == 2; }
};

/// Follows redirects, and honours the usual variables for proxies and certificates. `receive` gets the body of a
/// successful answer piece by piece; what it throws ends the transfer and is thrown on.
HttpAnswer httpGet(const HttpRequest& request, const std::function<void(int status, std::string_view bytes)>& receive);

struct HttpPost {
    std::string address;
    std::vector<std::string> headers;
    std::string body;
    /// For the whole exchange.
    std::chrono::milliseconds patience{0};
    bool avoidsProxy = false;
    /// Called at least once a second. What it throws ends the transfer and is thrown on.
    std::function<void()> checkStop;
};

/// Follows no redirect, so nothing reaches a server that the address does not name. `receive` gets the body of any
/// answer, as in httpGet.
HttpAnswer httpPost(const HttpPost& post, const std::function<void(int status, std::string_view bytes)>& receive);

struct HttpAddress {
    bool isEncrypted = false;
    /// An IPv6 address has its brackets.
    std::string host;
    /// The scheme, the host and any port.
    std::string origin;
    std::string path;
    /// It holds a user's name, a password, a query or a fragment.
    bool hasExtras = false;
};

/// As libcurl reads it. Empty unless it is a whole address of http or https.
std::optional<HttpAddress> parseHttpAddress(const std::string& address);

/// An address that holds these bytes: "data:image/jpeg;base64,...".
std::string dataAddress(std::string_view mediaType, std::string_view bytes);

/// For a path in an address. Slashes stay.
std::string percentEncoded(std::string_view path);

}  // namespace danlu
