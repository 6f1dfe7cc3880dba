#pragma once

#include <string_view>

#include "base/files.h"

namespace danlu {

/// A whole file in read-only memory. Pages are read when first touched, and the system may drop them again.
class MappedFile {
public:
    /// Throws InputError.
    explicit MappedFile(const fs::path& file);
    ~MappedFile();
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;

    [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(m_address), m_size}; }

private:
    void* m_address = nullptr;
    std::size_t m_size = 0;
};

}  // namespace danlu
