#pragma once

#include <string_view>
#include <vector>

namespace danlu {

/// A name in `data.bucket_config`, with the sizes that it stands for.
struct Resolution {
    struct Size {
        int ratioPercent = 0;  ///< Height over width, as the table labels it.
        int height = 0;
        int width = 0;
    };

    std::string_view name;
    int pixels = 0;
    std::vector<Size> sizes;
};

/// The largest first.
const std::vector<Resolution>& allResolutions();

}  // namespace danlu
