#include "weights/hub/hub.h"

#include <algorithm>
#include <regex>
#include <thread>

#include "base/error.h"
#include "weights/checksum.h"
#include "weights/hub/hub_cache.h"

namespace danlu {
namespace {

/// About two minutes in all, which outlasts a router's restart.
constexpr int kMostFailures = 9;
/// A hub that cannot be reached at all is more likely blocked than busy.
constexpr int kMostFailuresToConnect = 5;
/// Twice the time after which Hugging Face renews a quota.
constexpr std::chrono::seconds kLongestWait{600};
constexpr int kMostPages = 100;
constexpr std::size_t kLongestListing = 64 << 20;

std::string variable(const char* name, const std::string& fallback = {}) {
    const char* value = std::getenv(name);
    return value == nullptr || *value == '\0' ? fallback : value;
}

/// A line break would end the header that the token goes into.
std::string firstWord(const std::string& text) {
    const std::size_t start = std::min(text.find_first_not_of(" \t\r\n"), text.size());
    return text.substr(start, text.find_first_of(" \t\r\n", start) - start);
}

std::string endpointFrom(std::string address) {
    while (address.ends_with('/')) address.pop_back();
    return address.find("://") == std::string::npos ? "https://" + address : address;
}

/// Without the password that an address may hold.
std::string shownAddress(const std::string& endpoint) {
    const std::size_t at = endpoint.rfind('@');
    return at == std::string::npos ? endpoint : endpoint.substr(at + 1);
}

[[noreturn]] void failAsUnusable(const Hub& hub) {
    throw Error("download.bad_answer", {{"hub", shownAddress(hub.endpoint)}});
}

struct Page {
    Json json;
    /// The query that asks for the next one; empty on the last.
    std::string next;
};

Page fetchPage(const Hub& hub, const std::string& address, const std::string& name) {
    for (int failures = 1;; ++failures) {
        std::string body;
        const HttpAnswer answer = httpGet(hub.request(address), [&](int /*status*/, std::string_view bytes) {
            if (body.append(bytes).size() > kLongestListing) failAsUnusable(hub);
        });
        if (answer.succeeded()) {
            // Only the query is taken: a mirror's link leads to the hub that it mirrors.
            static const std::regex kNext(R"(<[^>?]*(\?[^>]*)>;\s*rel="next")");
            const std::string header = answer.linkHeader.substr(0, 4096);
            std::smatch link;
            return {Json::parse(body), std::regex_search(header, link, kNext) ? link.str(1) : ""};
        }
        hub.awaitRetry(answer, answer.status == 0 && failures == kMostFailuresToConnect ? kMostFailures : failures,
                       name);
    }
}

RemoteRepository listHuggingFace(const Hub& hub, const std::string& name) {
    const std::string api = hub.endpoint + "/api/models/" + name;
    const Json facts = fetchPage(hub, api + "/revision/main", name).json;
    RemoteRepository repository{.revision = facts.at("sha")};
    for (const char* key : {"/cardData/license", "/cardData/license_name"}) {
        const Json::json_pointer place(key);
        if (facts.contains(place) && facts.at(place).is_string()) repository.licence = facts.at(place);
    }
    const std::string tree = api + "/tree/" + percentEncoded(repository.revision);
    const std::string files = hub.endpoint + "/" + name + "/resolve/" + percentEncoded(repository.revision) + "/";
    std::string query = "?recursive=true";
    for (int count = 0; !query.empty(); ++count) {
        if (count == kMostPages) failAsUnusable(hub);
        const Page page = fetchPage(hub, tree + query, name);
        for (const Json& entry : page.json) {
            if (entry.at("type") != "file") continue;
            const Json large = entry.value("lfs", Json());
            const std::string path = entry.at("path");
            repository.files.push_back(
                {path, entry.at("size"), (large.is_object() ? large : entry).at("oid"), files + percentEncoded(path)});
            // Whoever has not accepted a gated model's terms is shown its files, with asterisks for their checksums.
            if (repository.files.back().digest.starts_with('*')) hub.awaitRetry({.status = 403}, 1, name);
        }
        query = page.next;
    }
    return repository;
}

RemoteRepository listModelScope(const Hub& hub, const std::string& name) {
    const std::string api = hub.endpoint + "/api/v1/models/" + name;
    const Json facts = fetchPage(hub, api, name).json;
    if (!facts.value("Success", true)) hub.awaitRetry({.status = 404}, 1, name);
    RemoteRepository repository;
    if (const Json licence = facts.at("Data").value("License", Json()); licence.is_string())
        repository.licence = licence;
    const Json listing = fetchPage(hub, api + "/repo/files?Revision=master&Recursive=True", name).json;
    std::string contents;
    for (const Json& entry : listing.at("Data").at("Files")) {
        if (entry.at("Type") == "tree") continue;
        const std::string path = entry.at("Path");
        repository.files.push_back({path, entry.at("Size"), entry.at("Sha256"),
                                    api + "/repo?Revision=master&FilePath=" + percentEncoded(path)});
        contents += path + repository.files.back().digest;
    }
    repository.revision = checksumOf(contents);
    return repository;
}

bool isHexadecimal(const std::string& text) {
    return !text.empty() && text.size() <= 64 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// Paths and digests become file names here.
bool isSound(const RemoteFile& file) {
    const fs::path path(file.path);
    const bool staysInside =
        path.is_relative() && path.has_filename() && file.path.find('\0') == std::string::npos &&
        std::ranges::none_of(path, [](const fs::path& part) { return part == ".." || part == "."; });
    return staysInside && file.bytes >= 0 && file.bytes < (std::int64_t{1} << 42) && isHexadecimal(file.digest) &&
           (file.digest.size() == 40 || file.digest.size() == 64);
}

}  // namespace

Hub Hub::huggingFace() {
    std::string token = variable("HF_TOKEN", variable("HUGGING_FACE_HUB_TOKEN"));
    const fs::path saved = variable("HF_TOKEN_PATH", hubHomeFolder() / "token");
    if (std::error_code absent; token.empty() && fs::is_regular_file(saved, absent)) token = readFile(saved);
    return {.endpoint = endpointFrom(variable("HF_ENDPOINT", "huggingface.co")), .token = firstWord(token)};
}

Hub Hub::modelScope() {
    return {
        .isModelScope = true,
        .endpoint = endpointFrom(variable("MODELSCOPE_ENDPOINT", variable("MODELSCOPE_DOMAIN", "www.modelscope.cn"))),
        .token = firstWord(variable("MODELSCOPE_API_TOKEN"))};
}

RemoteRepository Hub::list(const std::string& name) const {
    static const std::regex kName(R"(\w[\w.-]*/\w[\w.-]*)");
    if (name.size() > 200 || !std::regex_match(name, kName)) throw InputError("download.bad_name", {{"name", name}});
    try {
        RemoteRepository repository = isModelScope ? listModelScope(*this, name) : listHuggingFace(*this, name);
        if (isHexadecimal(repository.revision) && std::ranges::all_of(repository.files, isSound)) return repository;
    } catch (const Json::exception&) {
        failAsUnusable(*this);
    }
    failAsUnusable(*this);
}

HttpRequest Hub::request(std::string address) const {
    HttpRequest made{.address = std::move(address)};
    if (!token.empty()) made.headers.push_back("Authorization: Bearer " + token);
    if (!token.empty() && isModelScope) made.headers.push_back("Cookie: m_session_id=" + token);
    return made;
}

void Hub::awaitRetry(const HttpAnswer& answer, int failuresInARow, const std::string& subject) const {
    const int status = answer.status;
    const Json arguments{{"name", subject},
                         {"hub", shownAddress(endpoint)},
                         {"variable", isModelScope ? "MODELSCOPE_API_TOKEN" : "HF_TOKEN"},
                         {"detail", answer.failure.empty() ? "HTTP " + std::to_string(status) : answer.failure}};
    if (status == 401 || status == 403) throw InputError("download.denied", arguments);
    if (status == 404) throw InputError("download.not_found", arguments);
    const bool mayPass = !answer.failure.empty() || status < 400 || status == 408 || status == 429 || status >= 500;
    if (answer.retryAfter > kLongestWait) {
        throw Error("download.rate_limited", {{"hub", shownAddress(endpoint)},
                                              {"variable", arguments.at("variable")},
                                              {"minutes", answer.retryAfter.count() / 60 + 1}});
    }
    if (!mayPass || failuresInARow >= kMostFailures) throw Error("download.failed", arguments);
    std::this_thread::sleep_for(pause * (1 << std::max(failuresInARow - 1, 0)) + answer.retryAfter);
}

}  // namespace danlu
