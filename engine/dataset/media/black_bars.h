#pragma once

#include <optional>

#include "dataset/buckets/bucket.h"
#include "dataset/media/frames.h"

namespace danlu {

/// Finds black bars in small copies of a clip's pictures.
class BarFinder {
public:
    /// Takes the first frame. All have one size.
    void add(const Frames& picture);
    /// False once the pictures are lit to their edges, which no further one can change.
    [[nodiscard]] bool mayHaveBars() const;
    /// What lies between the bars, in a picture of this size; nothing if there are none.
    [[nodiscard]] std::optional<Crop> within(int width, int height) const;

private:
    /// For each row and each column, the largest share of it that any picture lights.
    std::vector<double> m_rows;
    std::vector<double> m_columns;
};

}  // namespace danlu
