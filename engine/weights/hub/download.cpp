#include "weights/hub/download.h"

#include <c10/util/ScopeExit.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "hardware/machine.h"
#include "weights/hub/digest.h"
#include "weights/hub/hub_cache.h"
#include "weights/weight_sets.h"

namespace danlu {
namespace {

/// A disk that is filled to the last byte troubles everything else on it.
constexpr std::int64_t kSpareBytes = std::int64_t{256} << 20;
/// One connection seldom fills a fast line.
constexpr std::size_t kFilesAtOnce = 4;
constexpr std::int64_t kLargestOverHttp = 50'000'000'000;

bool matchesAny(const RemoteFile& file, const std::vector<std::string>& patterns) {
    return std::ranges::any_of(
        patterns, [&](const std::string& pattern) { return ::fnmatch(pattern.c_str(), file.path.c_str(), 0) == 0; });
}

/// Repositories often hold their weights twice or more: as safetensors and as pickles, in fp32 and in fp16.
void keepWhatIsNeeded(std::vector<RemoteFile>& files, const std::string& name) {
    const auto rankOf = [](const RemoteFile& file) {
        const std::string path = file.path.substr(0, file.path.rfind(".index.json"));
        return WeightSet{{path}}.nameRank();
    };
    const auto folderOf = [](const RemoteFile& file) { return fs::path(file.path).parent_path(); };
    std::map<fs::path, int> bestRanks;
    std::vector<std::string> weights;
    for (const RemoteFile& file : files) {
        if (!hasWeightsExtension(file.path)) continue;
        weights.push_back(file.path);
        if (rankOf(file) == WeightSet::kUnusualName) continue;
        int& best = bestRanks.try_emplace(folderOf(file), rankOf(file)).first->second;
        best = std::min(best, rankOf(file));
    }
    if (weights.empty()) throw InputError("download.no_weights", {{"name", name}});
    if (bestRanks.empty() && weights.size() > 1) {
        throw InputError("download.choose", {{"name", name}, {"count", weights.size()}, {"example", weights.front()}});
    }
    std::erase_if(files, [&](const RemoteFile& file) {
        if (rankOf(file) != WeightSet::kUnusualName) {
            return !bestRanks.contains(folderOf(file)) || bestRanks.at(folderOf(file)) != rankOf(file);
        }
        // Wan's makers keep the encoders in .pth files beside the transformer.
        if (hasWeightsExtension(file.path)) return !bestRanks.empty() && !file.path.ends_with(".pth");
        return !matchesAny(file, {"*.json", "*.txt", "*.model", "LICENSE*", "NOTICE*"}) || matchesAny(file, {"onnx/*"});
    });
}

std::int64_t sizeOf(const fs::path& file) {
    std::error_code absent;
    const std::uintmax_t size = fs::file_size(file, absent);
    return absent ? -1 : static_cast<std::int64_t>(size);
}

/// The same bytes in any repository of the cache: all of Wan's hold one text encoder of 11 GB.
std::vector<fs::path> cachedCopies(const RemoteFile& file) {
    std::vector<fs::path> copies;
    std::error_code absent;
    for (const fs::directory_entry& repository : fs::directory_iterator(hubCacheFolder(), absent)) {
        const fs::path blob = repository.path() / "blobs" / file.digest;
        if (sizeOf(blob) == file.bytes) copies.push_back(blob);
    }
    return copies;
}

/// A file that differs from the hub's may be damaged, or may be someone's edit, so it is moved and not deleted.
fs::path setAside(const fs::path& file, const fs::path& wanted) {
    makeFolder(wanted.parent_path());
    fs::path place = wanted;
    std::error_code absent;
    for (int number = 2; fs::exists(place, absent); ++number) place = wanted.string() + "." + std::to_string(number);
    renameDurably(file, place);
    return place;
}

/// Ends one transfer because another has failed.
struct DownloadAbandoned : std::exception {};

}  // namespace

fs::path Download::Repository::snapshot() const {
    return repositoryFolder(name) / "snapshots" / remote.revision;
}

fs::path Download::Repository::blob(const RemoteFile& file) const {
    return repositoryFolder(name) / "blobs" / file.digest;
}

Download::Download(Hub hub, const std::vector<HubFiles>& wanted) : m_hub(std::move(hub)) {
    for (const HubFiles& files : wanted) {
        const bool hasOtherName = m_hub.isModelScope && !files.modelScopeRepository.empty();
        RemoteRepository remote = m_hub.list(hasOtherName ? files.modelScopeRepository : files.repository);
        if (files.patterns.empty()) {
            keepWhatIsNeeded(remote.files, files.repository);
        } else {
            std::erase_if(remote.files, [&](const RemoteFile& file) { return !matchesAny(file, files.patterns); });
        }
        if (remote.files.empty()) {
            throw InputError("download.no_match", {{"name", files.repository}, {"patterns", files.patterns}});
        }
        m_repositories.push_back({files.repository, std::move(remote)});
    }
}

std::vector<RemoteFile> Download::files() const {
    std::vector<RemoteFile> all;
    for (const Repository& each : m_repositories) std::ranges::copy(each.remote.files, std::back_inserter(all));
    return all;
}

std::int64_t Download::totalBytes() const {
    std::int64_t bytes = 0;
    for (const RemoteFile& file : files()) bytes += file.bytes;
    return bytes;
}

std::int64_t Download::missingBytes() const {
    std::int64_t bytes = 0;
    for (const Repository& repository : m_repositories) {
        for (const RemoteFile& file : repository.remote.files) {
            if (sizeOf(repository.snapshot() / file.path) == file.bytes || !cachedCopies(file).empty()) continue;
            bytes += file.bytes - std::clamp<std::int64_t>(sizeOf(partialFileOf(repository.blob(file))), 0, file.bytes);
        }
    }
    return bytes;
}

std::vector<fs::path> Download::run(const std::function<void(const Progress&)>& report) const {
    const std::int64_t needed = missingBytes();
    if (const std::int64_t free = freeDiskBytes(hubCacheFolder()); needed > 0 && needed + kSpareBytes > free) {
        throw InputError("download.no_room",
                         {{"path", hubCacheFolder().string()}, {"needed", needed + kSpareBytes}, {"free", free}});
    }
    // Files of the same bytes go to one thread, so that those are fetched once.
    std::map<std::string, std::vector<std::pair<const Repository*, const RemoteFile*>>> waiting;
    for (const Repository& repository : m_repositories) {
        for (const RemoteFile& file : repository.remote.files) waiting[file.digest].emplace_back(&repository, &file);
    }
    std::mutex mutex;
    Progress total;
    std::exception_ptr failure;
    std::vector<fs::path> setAsides;
    const auto fetchOne = [&](const Repository& repository, const RemoteFile& file) {
        std::int64_t counted = 0;
        const BlobProgress progress = [&](std::int64_t here, std::int64_t fresh) {
            const std::scoped_lock lock(mutex);
            if (failure) throw DownloadAbandoned();
            total.doneBytes += here - std::exchange(counted, here);
            total.receivedBytes += fresh;
            report(total);
        };
        const std::vector<fs::path> moved = fetch(repository, file, progress);
        progress(file.bytes, 0);
        const std::scoped_lock lock(mutex);
        setAsides.insert(setAsides.end(), moved.begin(), moved.end());
    };
    const auto work = [&] {
        std::unique_lock lock(mutex);
        while (!failure && !waiting.empty()) {
            const auto group = waiting.extract(waiting.begin());
            lock.unlock();
            try {
                for (const auto& [repository, file] : group.mapped()) fetchOne(*repository, *file);
                lock.lock();
            } catch (...) {
                lock.lock();
                if (!failure) failure = std::current_exception();
            }
        }
    };
    std::vector<std::jthread> helpers(kFilesAtOnce - 1);
    for (std::jthread& helper : helpers) helper = std::jthread(work);
    work();
    helpers.clear();
    if (failure) std::rethrow_exception(failure);

    // Last, so that a revision that was complete stays in use until this one is.
    for (const Repository& repository : m_repositories) {
        const fs::path references = repositoryFolder(repository.name) / "refs";
        makeFolder(references);
        writeFileAtomically(references / (m_hub.isModelScope ? kModelScopeReference : "main"),
                            repository.remote.revision);
    }
    return setAsides;
}

std::vector<fs::path> Download::fetch(const Repository& repository, const RemoteFile& file,
                                      const BlobProgress& progress) const {
    const auto isIntact = [&](const fs::path& path) {
        return sizeOf(path) == file.bytes &&
               hasDigest(path, file.digest, [&](std::int64_t read) { progress(read, 0); });
    };
    const fs::path link = repository.snapshot() / file.path;
    if (isIntact(link)) {
        recordDigest(link, file.digest);
        return {};
    }
    const fs::path blob = repository.blob(file);
    const fs::path locks = hubCacheFolder() / ".locks" / repositoryFolder(repository.name).filename();
    for (const fs::path& folder : {link.parent_path(), blob.parent_path(), locks}) makeFolder(folder);

    // The lock that Hugging Face's tools take. A file system without locks does without.
    const int lock = ::open((locks / (file.digest + ".lock")).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    const auto unlocking = c10::make_scope_exit([lock] { ::close(lock); });
    if (::flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw InputError("download.busy", {{"name", file.path}});
    }
    std::error_code error;
    std::vector<fs::path> moved;
    // Under a name that no search takes for weights.
    const fs::path aside = repositoryFolder(repository.name) / "replaced" / (link.filename().string() + ".old");
    if (fs::exists(blob, error) && (fs::equivalent(link, blob, error) || !isIntact(blob)))
        moved.push_back(setAside(blob, aside));
    for (const fs::path& copy : cachedCopies(file)) {
        if (!fs::exists(blob, error) && isIntact(copy)) fs::create_hard_link(copy, blob, error);
    }
    try {
        if (!fs::exists(blob, error)) downloadBlob(m_hub, file, blob, progress);
    } catch (const Error& failure) {
        const bool isRefusal =
            failure.message().code == "download.failed" || failure.message().code == "download.denied";
        if (!isRefusal || m_hub.isModelScope || file.bytes <= kLargestOverHttp) throw;
        throw Error("download.too_large", {{"name", file.path}, {"repository", repository.name}});
    }
    if (fs::is_symlink(link, error)) fs::remove(link, error);
    if (fs::exists(link, error)) moved.push_back(setAside(link, aside));
    fs::create_symlink(blob.lexically_relative(link.parent_path()), link, error);
    // exFAT, as on many external disks, has no links.
    if (error) renameDurably(blob, link);
    recordDigest(link, file.digest);
    return moved;
}

}  // namespace danlu
