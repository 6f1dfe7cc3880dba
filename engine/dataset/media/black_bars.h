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
    /// Moves the edges of what `within` found in smaller copies inwards, by up to `most` lines that are dark in these.
    /// The crop is in a picture of this size.
    [[nodiscard]] Crop tightened(const Crop& crop, int width, int height, int most) const;

private:
    /// For each row and each column, the largest share of it that any picture lights.
    std::vector<double> m_rows;
    std::vector<double> m_columns;
};

}  // namespace danlu
