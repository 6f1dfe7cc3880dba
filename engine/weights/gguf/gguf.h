#pragma once

#include <array>

#include "weights/file_contents.h"
#include "weights/gguf/blocks.h"

namespace danlu::gguf {

inline constexpr std::array kBlockTypes{Type::Q4_0, Type::Q4_1, Type::Q5_0, Type::Q5_1, Type::Q8_0,
                                        Type::Q2_K, Type::Q3_K, Type::Q4_K, Type::Q5_K, Type::Q6_K};

/// Reads versions 2 and 3, with the shapes that ComfyUI-GGUF's converter notes. Throws InputError.
FileContents parse(std::string_view bytes, const fs::path& file);

/// False for GGUF's plain floats, and for all that is not GGUF.
inline bool isInBlocks(Packing packing) {
    return packing.kind == Packing::Kind::Gguf && blockSizeOf(static_cast<Type>(packing.variant)).values > 0;
}

/// The values of whole blocks, as a flat fp32 tensor. Both are on the CPU.
at::Tensor unpack(const at::Tensor& bytes, Type type);

}  // namespace danlu::gguf
