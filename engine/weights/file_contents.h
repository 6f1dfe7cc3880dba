#pragma once

#include <string_view>

#include "base/files.h"
#include "weights/tensor_source.h"

namespace danlu {

enum class WeightFormat : std::uint8_t { Safetensors, Pickle, Gguf };

/// Where a tensor lies in its file.
struct StoredTensor {
    TensorHeader header;
    /// In bytes. The range lies within the file, unless that is cut off.
    std::int64_t offset = 0;
    std::int64_t length = 0;
    /// Empty if it is contiguous.
    std::vector<std::int64_t> strides;
    /// Of a pickle: the keys of the dictionaries that lead to it, which joined by dots are its name.
    std::vector<std::string> keys;
};

struct FileContents {
    WeightFormat format = WeightFormat::Safetensors;
    std::vector<StoredTensor> tensors;
    std::map<std::string, std::string> metadata;
    /// The file is shorter than it promises. `tensors` then holds what its beginning names.
    bool cutOff = false;
};

/// Tells the format by the bytes. `file` is only for messages. Throws InputError unless the bytes are a valid file or
/// the beginning of one.
FileContents parseWeightFile(std::string_view bytes, const fs::path& file);

/// Borrows a tensor's bytes, and keeps `owner` alive.
at::Tensor bytesIn(std::string_view bytes, const StoredTensor& stored, std::shared_ptr<const void> owner);
/// A contiguous tensor that borrows in that way where it can. GGUF's blocks come unpacked, in fp32.
at::Tensor tensorIn(std::string_view bytes, const StoredTensor& stored, std::shared_ptr<const void> owner);

}  // namespace danlu
