#include "runner/packing/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include <ctime>
#include <fstream>
#include <memory>

#include "base/error.h"

namespace danlu {
namespace {

class TarWriter {
public:
    explicit TarWriter(const fs::path& file) : m_file(file) {
        // GNU's format takes names as bytes, whatever the locale, and files of any size.
        require(archive_write_set_format_gnutar(m_archive.get()));
        require(archive_write_open2(m_archive.get(), this, nullptr, append, nullptr, nullptr));
    }

    void begin(const fs::path& name, std::int64_t bytes, std::time_t time) {
        const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                                  archive_entry_free);
        archive_entry_copy_pathname(entry.get(), name.c_str());
        archive_entry_set_mode(entry.get(), S_IFREG | 0644);
        archive_entry_set_size(entry.get(), bytes);
        archive_entry_set_mtime(entry.get(), time, 0);
        require(archive_write_header(m_archive.get(), entry.get()));
    }

    void write(std::string_view bytes) { require(archive_write_data(m_archive.get(), bytes.data(), bytes.size())); }

    void commit() {
        require(archive_write_close(m_archive.get()));
        m_file.commit();
    }

private:
    /// No exception may pass through the library.
    static la_ssize_t append(archive* /*archive*/, void* writer, const void* bytes, std::size_t count) {
        auto& self = *static_cast<TarWriter*>(writer);
        try {
            self.m_file.append({static_cast<const char*>(bytes), count});
            return static_cast<la_ssize_t>(count);
        } catch (const std::exception&) {
            self.m_failure = std::current_exception();
            return -1;
        }
    }

    void require(la_ssize_t status) const {
        if (m_failure) std::rethrow_exception(m_failure);
        if (status < 0) throw std::runtime_error(archive_error_string(m_archive.get()));
    }

    AtomicFile m_file;
    std::exception_ptr m_failure;
    std::unique_ptr<archive, decltype(&archive_write_free)> m_archive{archive_write_new(), archive_write_free};
};

}  // namespace

void writeTar(const fs::path& archive, const fs::path& folder, std::span<const PortableFile> files,
              const std::function<void(std::int64_t)>& progress) {
    TarWriter writer(archive);
    std::string buffer(std::size_t{1} << 20, '\0');
    std::int64_t done = 0;
    for (const PortableFile& file : files) {
        if (file.source.empty()) {
            writer.begin(folder / file.name, file.bytes, std::time(nullptr));
            writer.write(file.text);
            progress(done += file.bytes);
            continue;
        }
        std::ifstream stream(file.source, std::ios::binary);
        struct stat status{};
        if (!stream || ::stat(file.source.c_str(), &status) != 0)
            throw InputError("file_unreadable", {{"path", file.source.string()}, {"reason", systemReason(errno)}});
        writer.begin(folder / file.name, file.bytes, status.st_mtime);
        std::int64_t read = 0;
        while (stream.read(buffer.data(), std::ssize(buffer)).gcount() > 0) {
            writer.write({buffer.data(), static_cast<std::size_t>(stream.gcount())});
            progress(done + (read += stream.gcount()));
        }
        // The library would fill a shorter file with zeros, and cut a longer one.
        if (read != file.bytes) throw Error("pack_file_changed", {{"path", file.source.string()}});
        done += read;
    }
    writer.commit();
}

}  // namespace danlu
