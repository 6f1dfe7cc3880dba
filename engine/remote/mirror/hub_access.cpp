#include "remote/mirror/hub_access.h"

#include <cstdlib>

#include "base/installation.h"
#include "remote/server/job_runner.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {
namespace {

std::string variableOr(const char* name, const std::string& fallback) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? value : fallback;
}

/// From where Hugging Face's own tools take it.
std::string huggingFaceToken() {
    const fs::path home = variableOr("HF_HOME", cacheFolder().parent_path() / "huggingface");
    std::string file = variableOr("HF_TOKEN_PATH", home / "token");
    if (file.starts_with("~/")) file.replace(0, 1, variableOr("HOME", ""));
    return variableOr(kHuggingFaceToken, variableOr("HUGGING_FACE_HUB_TOKEN", sizeOf(file) > 0 ? readFile(file) : ""));
}

}  // namespace

std::map<std::string, std::string> HubAccess::environment() const {
    std::map<std::string, std::string> variables;
    if (!isModelScope && !mirror.empty()) variables["HF_ENDPOINT"] = mirror;
    if (!sendsToken) return variables;
    const std::string token = isModelScope ? variableOr(kModelScopeToken, "") : huggingFaceToken();
    if (!token.empty()) variables[isModelScope ? kModelScopeToken : kHuggingFaceToken] = token;
    return variables;
}

}  // namespace danlu::remote
