#pragma once

#include <functional>

#include "weights/file_contents.h"

// The files of torch.save: a zip archive of a pickle and its tensors' bytes, or before PyTorch 1.6 both in a row.

namespace danlu::pickle {

bool isTorchFile(std::string_view bytes);

/// As parseWeightFile. Refuses a file that mentions any class or function outside a short list.
FileContents parseTorchFile(std::string_view bytes, const fs::path& file);

/// Writes nested dictionaries by the tensors' `keys`, one tensor in memory at a time, and converts each to its
/// header's type. Entries whose headers have one name are one tensor, stored once. Failures throw Error.
void writeTorchFile(const fs::path& file, std::vector<StoredTensor> tensors,
                    const std::function<at::Tensor(const std::string& name)>& values);

}  // namespace danlu::pickle
