#include "weights/file_contents.h"

#include <bit>

#include "base/error.h"
#include "weights/gguf/gguf.h"
#include "weights/pickle/torch_file.h"
#include "weights/safetensors_header.h"

namespace danlu {

FileContents parseWeightFile(std::string_view bytes, const fs::path& file) {
    if (bytes.starts_with("version https://git-lfs"))
        throw InputError("weights.lfs_pointer", {{"path", file.string()}});
    if (bytes.starts_with("GGUF")) return gguf::parse(bytes, file);
    return pickle::isTorchFile(bytes) ? pickle::parseTorchFile(bytes, file) : safetensors::parse(bytes, file);
}

at::Tensor bytesIn(std::string_view bytes, const StoredTensor& stored, std::shared_ptr<const void> owner) {
    TORCH_CHECK(stored.offset <= std::ssize(bytes) - stored.length, "The tensor ", stored.header.name,
                " lies outside its file");
    // ATen has no read-only tensors. Writing to a mapped one is a segmentation fault.
    auto* start = const_cast<char*>(&bytes[stored.offset]);
    return at::from_blob(start, {stored.length}, [owner = std::move(owner)](void* /*data*/) {}, at::kByte);
}

at::Tensor tensorIn(std::string_view bytes, const StoredTensor& stored, std::shared_ptr<const void> owner) {
    const auto& [name, shape, type, packing] = stored.header;
    if (stored.length == 0) return at::empty(shape, type);
    at::Tensor data = bytesIn(bytes, stored, std::move(owner));
    if (gguf::isInBlocks(packing)) return gguf::unpack(data, static_cast<gguf::Type>(packing.variant)).view(shape);
    if (std::bit_cast<std::uintptr_t>(data.const_data_ptr()) % at::elementSize(type) != 0) data = data.clone();
    data = data.view(type);
    return stored.strides.empty() ? data.view(shape) : data.as_strided(shape, stored.strides).contiguous();
}

}  // namespace danlu
