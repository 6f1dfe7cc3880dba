#include "weights/hub/digest.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <sys/stat.h>

#include <array>
#include <span>

#include "base/error.h"
#include "base/installation.h"
#include "weights/checksum.h"
#include "weights/mapped_file.h"

namespace danlu {
namespace {

constexpr int kDigestRecordVersion = 1;

fs::path digestRecordOf(const fs::path& file) {
    std::error_code absent;
    return cacheFolder() / "downloads" / (checksumOf(fs::weakly_canonical(file, absent).native()) + ".json");
}

Json writeStampOf(const fs::path& file) {
    struct stat facts{};
    ::stat(file.c_str(), &facts);
    return {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
}

}  // namespace

Digest::Digest(std::string expected, std::int64_t bytes)
    : m_expected(std::move(expected)), m_state(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    const bool isGits = m_expected.size() == 40;
    EVP_DigestInit_ex(m_state.get(), isGits ? EVP_sha1() : EVP_sha256(), nullptr);
    if (isGits) add(fmt::format("blob {}{}", bytes, '\0'));
}

void Digest::add(std::string_view bytes) {
    EVP_DigestUpdate(m_state.get(), bytes.data(), bytes.size());
}

bool Digest::matches() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned length = 0;
    EVP_DigestFinal_ex(m_state.get(), digest.data(), &length);
    return fmt::format("{:02x}", fmt::join(std::span(digest).first(length), "")) == m_expected;
}

bool hasDigest(const fs::path& file, const std::string& digest, const std::function<void(std::int64_t)>& progress) {
    constexpr std::size_t kPiece = 16 << 20;
    const MappedFile mapped(file);
    const std::string_view bytes = mapped.bytes();
    Digest sum(digest, std::ssize(bytes));
    for (std::size_t at = 0; at < bytes.size(); at += kPiece) {
        progress(static_cast<std::int64_t>(at));
        sum.add(bytes.substr(at, kPiece));
    }
    return sum.matches();
}

void recordDigest(const fs::path& file, const std::string& digest) {
    const fs::path record = digestRecordOf(file);
    makePrivateFolder(cacheFolder());
    makeFolder(record.parent_path());
    writeFileAtomically(record,
                        toLine({{"version", kDigestRecordVersion}, {"digest", digest}, {"stamp", writeStampOf(file)}}));
}

void requireRecordedDigest(const fs::path& file) {
    const fs::path place = digestRecordOf(file);
    if (std::error_code absent; !fs::exists(place, absent)) return;
    const Json record = Json::parse(readFile(place), nullptr, false);
    if (!record.is_object() || record.value("version", Json()) != kDigestRecordVersion) return;
    const Json digest = record.value("digest", Json());
    if (!digest.is_string() || record.value("stamp", Json()) == writeStampOf(file)) return;
    if (!hasDigest(file, digest)) throw InputError("download.damaged", {{"path", file.string()}});
    recordDigest(file, digest);
}

}  // namespace danlu
