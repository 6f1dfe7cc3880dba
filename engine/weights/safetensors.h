#pragma once

#include <ATen/ATen.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "weights/tensor_source.h"

namespace danlu {

/// Maps a file, or the one file or set of shards in a folder. Throws InputError if anything is missing or damaged.
/// A tensor that its file stores at a misaligned address is copied when asked for.
std::shared_ptr<const TensorSource> openSafetensors(const fs::path& fileOrFolder);

/// Copies that own their memory and may be changed.
std::map<std::string, at::Tensor> loadSafetensors(const fs::path& fileOrFolder);

struct SafetensorsListing {
    /// Sorted by name.
    std::vector<TensorHeader> tensors;
    /// False if a file is cut off or a shard is missing; `tensors` then holds what the remaining headers name.
    bool complete = true;
};

/// Reads only headers, so it can identify a model whose download has not finished. Other faults throw InputError.
SafetensorsListing listSafetensors(const fs::path& fileOrFolder);

/// Writes a file one tensor at a time, so that a model never has to be whole in memory. Failures to write throw Error.
class SafetensorsWriter {
public:
    SafetensorsWriter(fs::path file, std::vector<TensorHeader> tensors,
                      std::map<std::string, std::string> metadata = {});

    /// Once for each declared tensor, in any order and from any device. Converts to the declared type.
    void write(const std::string& name, const at::Tensor& tensor);
    /// The file appears only now.
    void commit();

private:
    struct Place {
        TensorHeader header;
        std::int64_t offset = 0;
    };

    AtomicFile m_file;
    std::int64_t m_dataStart = 0;
    std::map<std::string, Place> m_unwritten;
};

void saveSafetensors(const fs::path& file, const std::map<std::string, at::Tensor>& tensors,
                     std::map<std::string, std::string> metadata = {});

}  // namespace danlu
