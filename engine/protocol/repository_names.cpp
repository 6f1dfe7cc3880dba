#include "protocol/repository_names.h"

#include <cctype>

namespace danlu {
namespace {

/// Without the owner, capitals and punctuation.
std::string bareRepositoryName(const std::string& repository) {
    std::string bare;
    for (const char each : repository.substr(repository.rfind('/') + 1)) {
        const auto letter = static_cast<unsigned char>(each);
        if (std::isalnum(letter) != 0) bare += static_cast<char>(std::tolower(letter));
    }
    return bare;
}

}  // namespace

bool isNamedAfter(const std::string& repository, const std::string& release) {
    return bareRepositoryName(repository).find(bareRepositoryName(release)) != std::string::npos;
}

}  // namespace danlu
