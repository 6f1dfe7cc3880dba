#include "dataset/file_memo.h"

#include <sys/stat.h>

#include "base/error.h"
#include "dataset/cache_folders.h"

namespace danlu {
namespace {

using namespace std::chrono_literals;

/// The most work that a kill can undo.
constexpr auto kSaveEvery = 30s;

std::chrono::nanoseconds sinceEpoch(const timespec& time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// Differs after any write: no program can set the change time back, as `cp -p` does the modification time. Empty if
/// the file changed so lately that another write could still fall into the same tick of the file system's clock.
std::string stampOf(const fs::path& file) {
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0) return {};
    const std::chrono::nanoseconds changed = sinceEpoch(status.st_ctim);
    const std::chrono::nanoseconds tick = status.st_ctim.tv_nsec == 0 ? 2s : 20ms;
    if (std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - changed) <= tick) return {};
    return std::to_string(status.st_ino) + " " + std::to_string(status.st_size) + " " +
           std::to_string(sinceEpoch(status.st_mtim).count()) + " " + std::to_string(changed.count());
}

/// Tells an answer that was damaged on disk.
std::size_t sealOf(const Json& answer) {
    return std::hash<std::string>()(toLine(answer));
}

fs::path memoFile(const fs::path& dataset, const std::string& question) {
    std::error_code ignored;
    const fs::path real = fs::weakly_canonical(dataset, ignored);
    return memoFolder() / (std::to_string(std::hash<std::string>()(real.native())) + "-" + question + ".json");
}

}  // namespace

FileMemo::FileMemo(const fs::path& dataset, const std::string& question) : m_file(memoFile(dataset, question)) {
    try {
        for (const Json& entry : Json::parse(readFile(m_file))) {
            if (entry.at(3) == sealOf(entry.at(2))) m_entries[entry.at(0)] = {entry.at(1), entry.at(2)};
        }
    } catch (const std::exception&) {
        m_entries.clear();
    }
}

FileMemo::~FileMemo() {
    if (m_hasNews) save();
}

bool FileMemo::canRemember(const fs::path& file) {
    return !stampOf(file).empty();
}

Json FileMemo::recall(const fs::path& file, const std::function<Json()>& find, const std::string& part) {
    const std::size_t key = std::hash<std::string>()(file.native() + part);
    const std::string stamp = stampOf(file);
    if (stamp.empty()) return find();
    std::unique_lock lock(m_mutex);
    if (const auto known = m_entries.find(key); known != m_entries.end() && known->second.stamp == stamp) {
        return known->second.answer;
    }
    lock.unlock();
    Json answer = find();
    lock.lock();
    m_entries[key] = {stamp, answer};
    m_hasNews = true;
    if (std::chrono::steady_clock::now() - m_savedAt > kSaveEvery) save();
    return answer;
}

void FileMemo::save() {
    m_savedAt = std::chrono::steady_clock::now();
    Json all = Json::array();
    for (const auto& [key, entry] : m_entries) all.push_back({key, entry.stamp, entry.answer, sealOf(entry.answer)});
    try {
        makeCacheFolder(m_file.parent_path());
        writeFileAtomically(m_file, toLine(all));
        m_hasNews = false;
    } catch (const Error&) {
        m_hasNews = true;
    }
}

}  // namespace danlu
