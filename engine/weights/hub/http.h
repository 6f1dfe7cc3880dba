#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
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
    std::string linkHeader;
    /// How long the server asks to be left alone.
    std::chrono::seconds retryAfter{0};

    [[nodiscard]] bool succeeded() const { return failure.empty() && status / 100 == 2; }
};

/// Follows redirects, and honours the usual variables for proxies and certificates. `receive` gets the body of a
/// successful answer piece by piece; what it throws ends the transfer and is thrown on.
HttpAnswer httpGet(const HttpRequest& request, const std::function<void(int status, std::string_view bytes)>& receive);

/// For a path in an address. Slashes stay.
std::string percentEncoded(std::string_view path);

}  // namespace danlu
