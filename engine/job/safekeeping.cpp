#include "job/safekeeping.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <memory>
#include <sstream>

#include "base/error.h"

namespace danlu {
namespace {

/// Tells a partial folder from any other. Its writer holds a lock on it.
constexpr const char* kPartialMark = "danlu-partial-1";
constexpr const char* kPartialPrefix = ".partial-";

void requireWritten(const std::error_code& error, const fs::path& path) {
    if (error) throw Error("write_failed", {{"path", path.string()}, {"reason", systemReason(error.value())}});
}

/// Empty at the end of the file.
std::string nextChunk(std::ifstream& stream) {
    std::string chunk(1 << 18, '\0');
    stream.read(chunk.data(), std::ssize(chunk));
    chunk.resize(stream.gcount());
    return chunk;
}

void removeAbandonedPartials(const fs::path& folder) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
        if (!entry.path().filename().string().starts_with(kPartialPrefix)) continue;
        const int mark = ::open((entry.path() / kPartialMark).c_str(), O_RDWR | O_CLOEXEC);
        if (mark < 0) continue;
        if (::flock(mark, LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry.path(), ignored);
        ::close(mark);
    }
}

void mergeInto(const fs::path& from, const fs::path& to) {
    if (std::error_code absent; fs::is_directory(from, absent) && fs::is_directory(to, absent)) {
        std::vector<fs::path> entries(fs::directory_iterator(from), {});
        // A record or an index comes last, since it says that the rest is there.
        std::ranges::partition(entries, [](const fs::path& entry) { return entry.extension() != ".json"; });
        for (const fs::path& entry : entries) mergeInto(entry, to / entry.filename());
        return;
    }
    if (nameIsTaken(to)) setAside(to);
    renameDurably(from, to);
}

}  // namespace

std::string contentsChecksum(const fs::path& file) {
    if (std::error_code absent; !fs::is_regular_file(file, absent)) return {};
    std::ifstream stream(file, std::ios::binary);
    const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
    XXH3_128bits_reset(state.get());
    for (std::string chunk; !(chunk = nextChunk(stream)).empty();)
        XXH3_128bits_update(state.get(), chunk.data(), chunk.size());
    if (!stream.eof()) return {};
    const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
    std::ostringstream digits;
    digits << std::hex << std::setfill('0') << std::setw(16) << hash.high64 << std::setw(16) << hash.low64;
    return digits.str();
}

bool haveSameContents(const fs::path& first, const fs::path& second) {
    std::error_code absent;
    if (!fs::is_regular_file(first, absent) || !fs::is_regular_file(second, absent)) return false;
    if (fs::equivalent(first, second, absent)) return true;
    if (fs::file_size(first, absent) != fs::file_size(second, absent)) return false;
    std::ifstream one(first, std::ios::binary);
    std::ifstream other(second, std::ios::binary);
    while (one && other) {
        if (nextChunk(one) != nextChunk(other)) return false;
    }
    return one.eof() && other.eof();
}

bool liesInside(const fs::path& path, const fs::path& folder) {
    std::error_code unreadable;
    const auto real = [&](const fs::path& given) { return fs::weakly_canonical(fs::absolute(given), unreadable); };
    if (path.empty() || folder.empty()) return false;
    const fs::path relative = real(path).lexically_relative(real(folder));
    return !relative.empty() && *relative.begin() != "..";
}

bool nameIsTaken(const fs::path& path) {
    std::error_code absent;
    return fs::exists(fs::symlink_status(path, absent));
}

std::vector<fs::path> visibleFilesIn(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
        const fs::path name = entry.path().filename();
        if (name.string().starts_with('.') || entry.is_symlink(absent)) continue;
        if (entry.is_regular_file(absent)) files.push_back(name);
        if (!entry.is_directory(absent)) continue;
        for (const fs::path& inner : visibleFilesIn(entry.path())) files.push_back(name / inner);
    }
    std::ranges::sort(files);
    return files;
}

fs::path unusedName(const fs::path& path, const std::string& ending) {
    fs::path name = path.string() + ending;
    for (int number = 2; nameIsTaken(name); ++number) name = path.string() + "-" + std::to_string(number) + ending;
    return name;
}

fs::path setAside(const fs::path& path) {
    fs::path aside = unusedName(path.string() + ".kept");
    renameDurably(path, aside);
    return aside;
}

void linkOrCopy(const fs::path& from, const fs::path& to) {
    std::error_code error;
    fs::create_directories(to.parent_path(), error);
    requireWritten(error, to.parent_path());
    if (nameIsTaken(to)) requireWritten(std::make_error_code(std::errc::file_exists), to);
    if (constexpr std::uintmax_t kLargestToCopy = 1 << 30; fs::file_size(from, error) > kLargestToCopy) {
        using enum fs::perms;
        fs::create_hard_link(from, to, error);
        if (!error)
            return fs::permissions(to, owner_write | group_write | others_write, fs::perm_options::remove, error);
    }
    std::ifstream stream(from, std::ios::binary);
    AtomicFile copy(to);
    for (std::string chunk; !(chunk = nextChunk(stream)).empty();) copy.append(chunk);
    if (!stream.eof()) throw InputError("file_unreadable", {{"path", from.string()}, {"reason", systemReason(errno)}});
    copy.commit();
}

PartialFolder::PartialFolder(fs::path target) : m_target(std::move(target)) {
    std::error_code error;
    // A folder that exists may be another drive than its parent.
    const fs::path place = fs::is_directory(m_target, error) ? m_target : m_target.parent_path();
    fs::create_directories(place, error);
    requireWritten(error, m_target);
    removeAbandonedPartials(place);
    std::string name = (place / kPartialPrefix).string() + "XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) requireWritten({errno, std::generic_category()}, m_target);
    m_wrapper = name;
    fs::create_directory(path(), error);
    requireWritten(error, m_target);
    // The mark gets its name once it is locked, so that nobody takes this folder for an abandoned one.
    m_mark = ::open((m_wrapper / "new").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    ::flock(m_mark, LOCK_EX);
    fs::rename(m_wrapper / "new", m_wrapper / kPartialMark, error);
}

PartialFolder::~PartialFolder() {
    discard();
}

void PartialFolder::discard() {
    if (m_wrapper.empty()) return;
    std::error_code ignored;
    fs::remove_all(path(), ignored);
    // Network drives keep the name of a file that is open.
    ::close(m_mark);
    fs::remove_all(std::exchange(m_wrapper, {}), ignored);
}

void PartialFolder::commit() {
    mergeInto(path(), m_target);
    discard();
}

}  // namespace danlu
