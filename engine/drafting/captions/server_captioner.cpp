#include "drafting/captions/server_captioner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <regex>
#include <thread>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/media/video_writer.h"
#include "weights/hub/http.h"

namespace danlu::drafting::captions {
namespace {

constexpr FootageLimits kServerLimits{.fps = 2, .mostFrames = 8, .stillSide = 1024, .frameSide = 512};

bool isNearbyHost(const std::string& host) {
    static const std::regex kNearby(R"((.*\.)?localhost|0\.0\.0\.0|\[::1?\]|.*\.local|)"
                                    R"((127|10)(\.\d+){3}|(192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+){2})");
    return host.size() < 256 && std::regex_match(lowerCase(host), kNearby);
}

Json contentFor(const Footage& footage, const std::string& instruction) {
    Json parts = Json::array();
    const auto addText = [&](const std::string& text) { parts.push_back({{"type", "text"}, {"text", text}}); };
    for (int frame = 0; frame < footage.frames.count; ++frame) {
        if (footage.moves()) addText(fmt::format("Video frame at {:.1f} s:", footage.secondsAt(frame)));
        const std::string picture = dataAddress("image/jpeg", jpegOf(footage.frames, frame));
        parts.push_back({{"type", "image_url"}, {"image_url", {{"url", picture}}}});
    }
    addText(instruction);
    return parts;
}

/// Empty unless a string lies there.
std::string stringAt(const Json& json, const char* pointer) {
    const Json::json_pointer place(pointer);
    return json.contains(place) && json.at(place).is_string() ? json.at(place).get<std::string>() : "";
}

class ServerCaptioner final : public Captioner {
public:
    explicit ServerCaptioner(CaptionServer server) : m_server(std::move(server)) {}

    [[nodiscard]] FootageLimits limits() const override { return kServerLimits; }

    Description describe(const Footage& footage, const std::string& instruction, const StopCheck& checkStop) override {
        const Json message{{"role", "user"}, {"content", contentFor(footage, instruction)}};
        const Json request{{"model", m_server.model}, {"messages", Json::array({message})}, {"stream", false}};
        Exchange exchange = sendPatiently(request, checkStop);
        if (exchange.answer.status == 400 && dropRefusedSetting(exchange.complaint))
            return describe(footage, instruction, checkStop);
        if (!exchange.answer.succeeded()) fail(exchange);
        if (!exchange.body.contains(Json::json_pointer("/choices/0/message")))
            throw InputError("captions.server_unintelligible", {{"address", m_server.address}});
        return {withoutKey(stringAt(exchange.body, "/choices/0/message/content")),
                stringAt(exchange.body, "/choices/0/finish_reason") == "length"};
    }

private:
    struct Exchange {
        HttpAnswer answer;
        Json body;
        /// The server's own words about an error.
        std::string complaint;
    };

    /// A server may repeat the key in what it answers.
    [[nodiscard]] std::string withoutKey(std::string text) const {
        const std::string& key = m_server.key;
        for (std::size_t at = 0; !key.empty() && (at = text.find(key, at)) != std::string::npos; at += 3)
            text.replace(at, key.size(), "...");
        return text;
    }

    /// Some hosted models refuse these settings by name.
    bool dropRefusedSetting(const std::string& complaint) {
        for (const char* name : {"max_tokens", "temperature"}) {
            if (complaint.find(name) != std::string::npos && m_settings.erase(name) > 0) return true;
        }
        return false;
    }

    [[nodiscard]] Exchange send(const HttpPost& post) const {
        constexpr std::size_t kLongestAnswer = 1 << 20;
        std::string bytes;
        const HttpAnswer answer = httpPost(post, [&](int /*status*/, std::string_view more) {
            bytes += more;
            if (bytes.size() > kLongestAnswer)
                throw InputError("captions.server_unintelligible", {{"address", m_server.address}});
        });
        Exchange exchange{answer, Json::parse(bytes, nullptr, /*allow_exceptions=*/false), answer.failure};
        for (const char* place : {"/error/message", "/error", "/message", "/detail"}) {
            if (exchange.complaint.empty()) exchange.complaint = stringAt(exchange.body, place);
        }
        exchange.complaint = beginningOf(withoutKey(exchange.complaint), 300);
        return exchange;
    }

    [[nodiscard]] Exchange sendPatiently(Json request, const StopCheck& checkStop) const {
        using namespace std::chrono_literals;
        constexpr int kAttempts = 4;
        request.update(m_settings);
        HttpPost post{.address = m_server.address,
                      .headers = {"Content-Type: application/json", "Expect:"},
                      .body = toLine(request),
                      .patience = m_server.patience,
                      .avoidsProxy = m_server.isNearby,
                      .checkStop = checkStop};
        if (!m_server.key.empty()) post.headers.push_back("Authorization: Bearer " + m_server.key);
        for (int attempt = 1;; ++attempt) {
            checkStop();
            Exchange exchange = send(post);
            const HttpAnswer& answer = exchange.answer;
            const bool mayPass =
                !answer.failure.empty() || answer.status == 408 || answer.status == 429 || answer.status >= 500;
            // The user has already waited long for an answer that timed out.
            if (!mayPass || attempt >= (answer.timedOut ? 2 : kAttempts) || answer.retryAfter > 2min) return exchange;
            const auto wait =
                std::max<std::chrono::milliseconds>(answer.retryAfter, m_server.pause * (1 << (attempt - 1)));
            for (auto waited = 0ms; waited < wait; waited += 20ms) {
                std::this_thread::sleep_for(20ms);
                checkStop();
            }
        }
    }

    [[noreturn]] void fail(const Exchange& exchange) const {
        const int status = exchange.answer.status;
        Json about{{"address", m_server.address}, {"model", m_server.model}, {"status", status}};
        // Servers quote a part of a key that they refuse, so their words are left out here.
        if (status == 401 || status == 403) throw InputError("captions.server_denied", about);
        if (status / 100 == 3) throw InputError("captions.server_redirects", about);
        about["detail"] = exchange.complaint.empty() ? "-" : exchange.complaint;
        if (!exchange.answer.failure.empty())
            throw Error(exchange.answer.timedOut ? "captions.server_silent" : "captions.server_unreachable", about);
        if (status == 404 || status == 405) throw InputError("captions.server_lacks_model", about);
        if (status == 400 || status == 413 || status == 422) throw Error("captions.server_refused_item", about);
        throw Error("captions.server_failed", about);
    }

    CaptionServer m_server;
    /// With room for a model that reasons first.
    Json m_settings{{"max_tokens", 2048}, {"temperature", 0}};
};

}  // namespace

CaptionServer CaptionServer::at(const std::string& address, const std::string& model) {
    // These errors do not repeat the address, which may hold a secret.
    const std::optional<HttpAddress> parsed = parseHttpAddress(std::string(trimmed(address)));
    if (!parsed) throw InputError("captions.address_invalid");
    if (parsed->hasExtras) throw InputError("captions.address_has_secret");
    if (trimmed(model).empty()) throw InputError("captions.server_model_missing");
    std::string path = parsed->path.substr(0, parsed->path.find_last_not_of('/') + 1);
    if (path.empty()) path = "/v1";
    if (!path.ends_with("/chat/completions")) path += "/chat/completions";

    const char* key = std::getenv(kKeyVariable);
    CaptionServer server{.address = parsed->origin + path,
                         .model = model,
                         .key = std::string(trimmed(key == nullptr ? "" : key)),
                         .isNearby = isNearbyHost(parsed->host)};
    if (std::ranges::any_of(server.key, [](unsigned char letter) { return letter <= ' ' || letter > '~'; }))
        throw InputError("captions.key_invalid");
    if (!server.key.empty() && !parsed->isEncrypted && !server.isNearby)
        throw InputError("captions.key_unencrypted", {{"address", server.address}});
    return server;
}

Message CaptionServer::disclosure() const {
    return {key.empty() ? "captions.sends" : "captions.sends_with_key",
            {{"address", address}, {"side", kServerLimits.stillSide}, {"frames", kServerLimits.mostFrames}}};
}

std::unique_ptr<Captioner> serverCaptioner(CaptionServer server) {
    return std::make_unique<ServerCaptioner>(std::move(server));
}

}  // namespace danlu::drafting::captions
