#pragma once

#include "base/json.h"
#include "weights/stored_weights.h"

// ComfyUI's ConvRot: before a row is rounded to int8, each group of its columns is multiplied by an orthogonal matrix,
// which spreads a large value over the group. That matrix is a Kronecker power of the 4 x 4 one with -1/2 on its
// anti-diagonal and 1/2 elsewhere, so it is its own inverse.

namespace danlu {

/// `group` is a power of 4 that divides the last dimension. At 1, nothing changes.
at::Tensor rotated(const at::Tensor& rows, int group);

/// What ComfyUI's files say about their quantised layers, in a `comfy_quant` tensor or in the header.
class ComfyLayers {
public:
    /// The weights must outlive this. Throws InputError.
    explicit ComfyLayers(const StoredWeights& stored);

    /// The size of the groups in which a module's weight is rotated: 1 if it is not. Empty unless the file describes it
    /// as int8 or fp8 with scales by row or by tensor. Throws InputError if the description is damaged.
    [[nodiscard]] std::optional<int> rotationOf(const std::string& module) const;

private:
    /// Null if there is none.
    [[nodiscard]] Json describe(const std::string& module) const;
    [[noreturn]] void refuse() const;

    const StoredWeights* m_stored;
    Json m_inHeader = Json::object();
};

}  // namespace danlu
