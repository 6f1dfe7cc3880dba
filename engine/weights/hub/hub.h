#pragma once

#include <chrono>

#include "base/json.h"
#include "weights/hub/http.h"

namespace danlu {

struct RemoteFile {
    /// Within the repository, and never above it.
    std::string path;
    std::int64_t bytes = 0;
    /// In hexadecimal: the SHA-256 of its bytes, or with 40 digits Git's SHA-1 of them.
    std::string digest;
    std::string address;
};

struct RemoteRepository {
    std::string revision;
    /// As its model card names it; empty if that does not.
    std::string licence;
    std::vector<RemoteFile> files;
};

/// Hugging Face or ModelScope, or a mirror of either.
struct Hub {
    /// From HF_ENDPOINT, and from HF_TOKEN or the token that Hugging Face's tools have saved.
    static Hub huggingFace();
    /// From MODELSCOPE_ENDPOINT or MODELSCOPE_DOMAIN, and MODELSCOPE_API_TOKEN.
    static Hub modelScope();

    bool isModelScope = false;
    std::string endpoint;
    std::string token;
    /// After the first failure in a row. It doubles with each further one. A server may ask for longer.
    std::chrono::milliseconds pause{500};

    /// Its current revision. Throws InputError if there is no such repository or access is denied, else Error.
    [[nodiscard]] RemoteRepository list(const std::string& name) const;
    [[nodiscard]] HttpRequest request(std::string address) const;
    /// Returns after a pause if another attempt may succeed. Otherwise throws, naming `subject`.
    void awaitRetry(const HttpAnswer& answer, int failuresInARow, const std::string& subject) const;
};

}  // namespace danlu
