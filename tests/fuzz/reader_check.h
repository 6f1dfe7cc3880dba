#pragma once

#include "base/error.h"
#include "weights/file_contents.h"

namespace danlu::test {

/// A reader either refuses its input with InputError, or names tensors that lie inside it and can be read. Any other
/// outcome throws, or is caught by a sanitizer.
inline void checkReader(FileContents (*parse)(std::string_view, const fs::path&), std::string_view bytes) {
    constexpr int kMostTensorsRead = 32;
    FileContents contents;
    try {
        contents = parse(bytes, "input");
    } catch (const InputError&) {
        return;
    }
    if (contents.cutOff) return;
    int count = 0;
    for (const StoredTensor& stored : contents.tensors) {
        TORCH_CHECK(stored.offset >= 0 && stored.length >= 0 && stored.length <= std::ssize(bytes) - stored.offset);
        if (++count > kMostTensorsRead) continue;
        const at::Tensor tensor = tensorIn(bytes, stored, nullptr);
        TORCH_CHECK(tensor.is_contiguous() && tensor.sizes() == at::IntArrayRef(stored.header.shape));
    }
}

}  // namespace danlu::test
