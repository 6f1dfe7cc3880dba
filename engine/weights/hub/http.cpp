#include "weights/hub/http.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <memory>
#include <regex>

#include "base/installation.h"

namespace danlu {
namespace {

struct Transfer {
    CURL* handle = nullptr;
    const std::function<void(int, std::string_view)>* receive = nullptr;
    /// Null for a download.
    const HttpPost* post = nullptr;
    std::exception_ptr thrown;

    [[nodiscard]] int status() const {
        long code = 0;
        curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &code);
        return static_cast<int>(code);
    }
};

std::size_t onBody(const char* data, std::size_t /*one*/, std::size_t size, void* context) {
    auto* transfer = static_cast<Transfer*>(context);
    try {
        if (transfer->post != nullptr || transfer->status() / 100 == 2)
            (*transfer->receive)(transfer->status(), {data, size});
        return size;
    } catch (...) {
        transfer->thrown = std::current_exception();
        return 0;
    }
}

int onProgress(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    auto* transfer = static_cast<Transfer*>(context);
    try {
        if (transfer->post->checkStop) transfer->post->checkStop();
        return 0;
    } catch (...) {
        transfer->thrown = std::current_exception();
        return 1;
    }
}

long patienceInSeconds() {
    const char* given = std::getenv("HF_HUB_DOWNLOAD_TIMEOUT");
    const long seconds = given == nullptr ? 0 : std::strtol(given, nullptr, 10);
    return seconds > 0 ? seconds : 30;
}

std::string headerOf(CURL* handle, const char* name) {
    curl_header* header = nullptr;
    return curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : "";
}

/// Hugging Face says it in RateLimit, as "api";r=0;t=55 for no requests left and 55 seconds to wait.
std::chrono::seconds requestedWait(CURL* handle) {
    static const std::regex kExhausted(R"(\br=0\s*;\s*t=(\d{1,9}))");
    curl_off_t seconds = 0;
    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
    const std::string limit = headerOf(handle, "RateLimit").substr(0, 256);
    if (std::smatch found; std::regex_search(limit, found, kExhausted))
        seconds = std::max<curl_off_t>(seconds, std::stol(found.str(1)));
    return std::chrono::seconds(std::max<curl_off_t>(seconds, 0));
}

HttpAnswer performRequest(const HttpRequest& request, const HttpPost* post,
                          const std::function<void(int, std::string_view)>& receive) {
    const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
    if (!handle) throw std::bad_alloc();
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
    for (const std::string& header : request.headers)
        headers.reset(curl_slist_append(headers.release(), header.c_str()));
    Transfer transfer{handle.get(), &receive, post};
    std::array<char, CURL_ERROR_SIZE> detail{};

    const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
    set(CURLOPT_URL, request.address.c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_USERAGENT, ("danlu/" + programVersion()).c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, patienceInSeconds());
    if (post == nullptr) {
        set(CURLOPT_FOLLOWLOCATION, 1L);
        set(CURLOPT_MAXREDIRS, 10L);
        set(CURLOPT_LOW_SPEED_TIME, patienceInSeconds());
        set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    } else {
        set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(post->body.size()));
        set(CURLOPT_POSTFIELDS, post->body.data());
        set(CURLOPT_TIMEOUT_MS, static_cast<long>(post->patience.count()));
        set(CURLOPT_NOPROGRESS, 0L);
        set(CURLOPT_XFERINFOFUNCTION, onProgress);
        set(CURLOPT_XFERINFODATA, &transfer);
        if (post->avoidsProxy) set(CURLOPT_PROXY, "");
    }
    set(CURLOPT_BUFFERSIZE, 1L << 19);
    set(CURLOPT_ERRORBUFFER, detail.data());
    set(CURLOPT_WRITEFUNCTION, onBody);
    set(CURLOPT_WRITEDATA, &transfer);
    if (request.from > 0) set(CURLOPT_RANGE, fmt::format("{}-", request.from).c_str());
    // The last one wins, as it does for Hugging Face's own tools.
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
        if (const char* file = std::getenv(variable); file != nullptr && *file != '\0') set(CURLOPT_CAINFO, file);
    }

    const CURLcode result = curl_easy_perform(handle.get());
    if (transfer.thrown) std::rethrow_exception(transfer.thrown);
    HttpAnswer answer{.status = transfer.status(),
                      .timedOut = result == CURLE_OPERATION_TIMEDOUT,
                      .linkHeader = headerOf(handle.get(), "Link")};
    if (answer.status >= 400) answer.retryAfter = requestedWait(handle.get());
    if (result != CURLE_OK) answer.failure = detail[0] != '\0' ? detail.data() : curl_easy_strerror(result);
    return answer;
}

}  // namespace

HttpAnswer httpGet(const HttpRequest& request, const std::function<void(int, std::string_view)>& receive) {
    return performRequest(request, nullptr, receive);
}

HttpAnswer httpPost(const HttpPost& post, const std::function<void(int, std::string_view)>& receive) {
    return performRequest({post.address, post.headers}, &post, receive);
}

std::optional<HttpAddress> parseHttpAddress(const std::string& address) {
    const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
    if (curl_url_set(parsed.get(), CURLUPART_URL, address.c_str(), 0) != CURLUE_OK) return std::nullopt;
    const auto part = [&](CURLUPart which) {
        char* text = nullptr;
        curl_url_get(parsed.get(), which, &text, 0);
        const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
        return std::string(owned ? text : "");
    };
    const std::string scheme = part(CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https") return std::nullopt;
    const std::string port = part(CURLUPART_PORT);
    const std::string extras =
        part(CURLUPART_USER) + part(CURLUPART_PASSWORD) + part(CURLUPART_QUERY) + part(CURLUPART_FRAGMENT);
    return HttpAddress{.isEncrypted = scheme == "https",
                       .host = part(CURLUPART_HOST),
                       .origin = scheme + "://" + part(CURLUPART_HOST) + (port.empty() ? "" : ":" + port),
                       .path = part(CURLUPART_PATH),
                       .hasExtras = !extras.empty()};
}

std::string dataAddress(std::string_view mediaType, std::string_view bytes) {
    // With room for a closing zero.
    std::string letters((bytes.size() + 2) / 3 * 4 + 1, '\0');
    letters.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(letters.data()),
                                   reinterpret_cast<const unsigned char*>(bytes.data()),
                                   static_cast<int>(bytes.size())));
    return fmt::format("data:{};base64,{}", mediaType, letters);
}

std::string percentEncoded(std::string_view path) {
    std::string encoded;
    for (const char letter : path) {
        const auto byte = static_cast<unsigned char>(letter);
        const bool isPlain = (byte < 0x80 && std::isalnum(byte) != 0) ||
                             std::string_view("/-._~").find(letter) != std::string_view::npos;
        encoded += isPlain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
    }
    return encoded;
}

}  // namespace danlu
