#include "weights/hub/blob_download.h"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "weights/hub/digest.h"
#include "weights/mapped_file.h"

namespace danlu {
namespace {

/// A file that only grows, with the checksum of all that it holds.
class PartialFile {
public:
    PartialFile(fs::path file, const RemoteFile& remote)
        : m_file(std::move(file)),
          m_remote(&remote),
          m_digest(remote.digest, remote.bytes),
          m_descriptor(::open(m_file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
        if (m_descriptor < 0) failToWrite();
    }
    ~PartialFile() { ::close(m_descriptor); }
    PartialFile(const PartialFile&) = delete;
    PartialFile& operator=(const PartialFile&) = delete;

    [[nodiscard]] std::int64_t size() const { return m_size; }

    void takeStock() { count(MappedFile(m_file).bytes()); }

    void append(std::string_view bytes) {
        while (!bytes.empty()) {
            const ssize_t written = ::write(m_descriptor, bytes.data(), bytes.size());
            if (written < 0 && errno == EINTR) continue;
            if (written < 0) failToWrite();
            count(bytes.substr(0, written));
            bytes.remove_prefix(written);
        }
    }

    void clear() {
        if (::ftruncate(m_descriptor, 0) != 0) failToWrite();
        m_digest = Digest(m_remote->digest, m_remote->bytes);
        m_size = 0;
    }

    /// Empties the file instead if its checksum is wrong.
    bool commit(const fs::path& blob) {
        if (!m_digest.matches()) {
            clear();
            return false;
        }
        if (::fsync(m_descriptor) != 0) failToWrite();
        renameDurably(m_file, blob);
        return true;
    }

private:
    [[noreturn]] void failToWrite() const {
        const int cause = errno;
        throw Error("write_failed", {{"path", m_file.string()}, {"reason", systemReason(cause)}});
    }

    void count(std::string_view bytes) {
        m_digest.add(bytes);
        m_size += std::ssize(bytes);
    }

    fs::path m_file;
    const RemoteFile* m_remote;
    Digest m_digest;
    int m_descriptor;
    std::int64_t m_size = 0;
};

/// Ends a transfer that would not end by itself.
struct TooLong : std::exception {};

void fill(PartialFile& file, const Hub& hub, const RemoteFile& remote, const BlobProgress& progress) {
    std::int64_t furthest = file.size();
    for (int failures = 0; file.size() < remote.bytes;) {
        HttpRequest request = hub.request(remote.address);
        request.from = file.size();
        bool isFirstPiece = true;
        HttpAnswer answer;
        try {
            answer = httpGet(request, [&](int status, std::string_view bytes) {
                if (std::exchange(isFirstPiece, false) && status != 206) file.clear();
                file.append(bytes);
                if (file.size() > remote.bytes) throw TooLong();
                progress(file.size(), std::ssize(bytes));
            });
        } catch (const TooLong&) {
            return;
        }
        // The checksum judges an answer that is whole but short.
        if (answer.succeeded() && answer.status != 206) return;
        if (file.size() == remote.bytes) return;
        failures = file.size() > furthest ? 1 : failures + 1;
        furthest = std::max(furthest, file.size());
        if (answer.status == 416) return;
        hub.awaitRetry(answer, failures, remote.path);
    }
}

}  // namespace

fs::path partialFileOf(const fs::path& blob) {
    return blob.string() + ".incomplete";
}

void downloadBlob(const Hub& hub, const RemoteFile& remote, const fs::path& blob, const BlobProgress& progress) {
    PartialFile file(partialFileOf(blob), remote);
    file.takeStock();
    // The first attempt may have continued a file that was damaged.
    for (int attempt = 0; attempt < 2; ++attempt) {
        fill(file, hub, remote, progress);
        if (file.commit(blob)) return;
    }
    throw Error("download.checksum", {{"name", remote.path}});
}

}  // namespace danlu
