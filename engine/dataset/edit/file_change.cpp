#include "dataset/edit/file_change.h"

#include <algorithm>

#include "base/error.h"

namespace danlu {
namespace {

std::optional<std::size_t> hashOf(const FileBytes& contents) {
    return contents ? std::optional(std::hash<std::string>()(*contents)) : std::nullopt;
}

void replaceFile(const fs::path& link, const std::string& bytes) {
    std::error_code error;
    const fs::path file = fs::exists(link, error) ? fs::canonical(link, error) : link;
    const fs::file_status old = fs::status(file, error);
    // Renaming over it would work, but someone has asked that it stay as it is.
    constexpr fs::perms kWritable = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
    if (fs::exists(old) && (old.permissions() & kWritable) == fs::perms::none) {
        throw InputError("edit_read_only", {{"path", file.string()}});
    }
    writeFileAtomically(file, bytes);
    if (fs::exists(old)) fs::permissions(file, old.permissions(), error);
}

void applyAll(std::span<const FileChange> changes) {
    std::size_t done = 0;
    try {
        for (; done < changes.size(); ++done) changes[done].apply();
    } catch (const Error&) {
        while (done > 0) changes[--done].reversed().apply();
        throw;
    }
}

}  // namespace

FileBytes readIfThere(const fs::path& file) {
    std::error_code ignored;
    return fs::exists(file, ignored) ? FileBytes(readFile(file)) : std::nullopt;
}

FileChange::FileChange(fs::path file, const FileBytes& before, const FileBytes& after)
    : m_file(std::move(file)), m_before{hashOf(before), {}}, m_after{hashOf(after), {}} {
    std::string_view old = before ? *before : std::string_view();
    std::string_view fresh = after ? *after : std::string_view();
    m_offset = std::ranges::mismatch(old, fresh).in1 - old.begin();
    old.remove_prefix(m_offset);
    fresh.remove_prefix(m_offset);
    const std::size_t shorter = std::min(old.size(), fresh.size());
    std::size_t tail = 0;
    while (tail < shorter && old[old.size() - 1 - tail] == fresh[fresh.size() - 1 - tail]) ++tail;
    m_before.middle = old.substr(0, old.size() - tail);
    m_after.middle = fresh.substr(0, fresh.size() - tail);
}

void FileChange::apply() const {
    const FileBytes now = readIfThere(m_file);
    if (hashOf(now) != m_before.hash) throw InputError("edit_overtaken", {{"path", m_file.string()}});
    if (m_after.hash) {
        replaceFile(m_file, now.value_or("").replace(m_offset, m_before.middle.size(), m_after.middle));
    } else if (std::error_code error; !fs::remove(m_file, error) && error) {
        throw InputError("file_unremovable", {{"path", m_file.string()}, {"reason", systemReason(error.value())}});
    }
}

FileChange FileChange::reversed() const {
    FileChange back = *this;
    std::swap(back.m_before, back.m_after);
    return back;
}

void EditHistory::perform(std::vector<FileChange> changes) {
    if (changes.empty()) return;
    applyAll(changes);
    m_done.push_back(std::move(changes));
    m_undone.clear();
}

void EditHistory::takeBack(Edits& from, Edits& to) {
    if (from.empty()) return;
    std::vector<FileChange> back;
    for (const FileChange& change : from.back()) back.push_back(change.reversed());
    std::ranges::reverse(back);
    applyAll(back);
    from.pop_back();
    to.push_back(std::move(back));
}

}  // namespace danlu
