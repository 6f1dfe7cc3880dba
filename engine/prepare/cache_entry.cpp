#include "prepare/cache_entry.h"

#include "base/error.h"
#include "weights/checksum.h"
#include "weights/safetensors.h"

namespace danlu {
namespace {

constexpr const char* kChecksumTensor = "danlu_checksum";

std::string_view storageOf(const Tensor& tensor) {
    return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

std::string checksumOfEntry(const fs::path& file, const TensorMap& tensors) {
    Json parts = Json::array({file.filename().string()});
    for (const auto& [name, tensor] : tensors)
        parts.push_back(
            {name, tensor.sizes().vec(), c10::toString(tensor.scalar_type()), checksumOf(storageOf(tensor))});
    return checksumOf(toLine(parts));
}

}  // namespace

void saveCacheEntry(const fs::path& file, TensorMap tensors) {
    for (auto& [name, tensor] : tensors) tensor = tensor.cpu().contiguous();
    const std::string checksum = checksumOfEntry(file, tensors);
    tensors[kChecksumTensor] = at::tensor(std::vector<std::uint8_t>(checksum.begin(), checksum.end()));
    saveSafetensors(file, tensors);
}

TensorMap loadCacheEntry(const fs::path& file) {
    TensorMap tensors = loadSafetensors(file);
    const auto checksum = tensors.extract(kChecksumTensor);
    if (!checksum || storageOf(checksum.mapped()) != checksumOfEntry(file, tensors))
        throw InputError("cache_entry_damaged", {{"path", file.string()}});
    return tensors;
}

bool isCacheEntryIntact(const fs::path& file) try {
    return fs::exists(file) && !loadCacheEntry(file).empty();
} catch (const InputError&) {
    return false;
}

}  // namespace danlu
