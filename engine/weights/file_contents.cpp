#include "weights/file_contents.h"

#include <bit>

#include "base/error.h"
#include "weights/pickle/torch_file.h"
#include "weights/safetensors_header.h"

namespace danlu {

FileContents parseWeightFile(std::string_view bytes, const fs::path& file) {
    if (bytes.starts_with("version https://git-lfs"))
        throw InputError("weights.lfs_pointer", {{"path", file.string()}});
    if (bytes.starts_with("GGUF")) throw InputError("weights.gguf", {{"path", file.string()}});
    return pickle::isTorchFile(bytes) ? pickle::parseTorchFile(bytes, file) : safetensors::parse(bytes, file);
}

at::Tensor tensorIn(std::string_view bytes, const StoredTensor& stored, std::shared_ptr<const void> owner) {
    const auto& [name, shape, type] = stored.header;
    if (stored.length == 0) return at::empty(shape, type);
    TORCH_CHECK(stored.offset <= std::ssize(bytes) - stored.length, "The tensor ", name, " lies outside its file");
    // ATen has no read-only tensors. Writing to a mapped one is a segmentation fault.
    auto* start = const_cast<char*>(&bytes[stored.offset]);
    at::Tensor data = at::from_blob(start, {stored.length}, [owner = std::move(owner)](void* /*data*/) {}, at::kByte);
    if (std::bit_cast<std::uintptr_t>(start) % at::elementSize(type) != 0) data = data.clone();
    data = data.view(type);
    return stored.strides.empty() ? data.view(shape) : data.as_strided(shape, stored.strides).contiguous();
}

}  // namespace danlu
