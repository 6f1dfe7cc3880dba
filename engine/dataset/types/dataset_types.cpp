#include "dataset/types/dataset_types.h"

#include <algorithm>
#include <stdexcept>

namespace danlu {

const DatasetType& datasetTypeOf(Medium medium) {
    switch (medium) {
        case Medium::Video:
            return videoDatasets();
        case Medium::Image:
            return imageDatasets();
        case Medium::Voice:
            return speechDatasets();
        case Medium::Text:
            return textDatasets();
    }
    throw std::invalid_argument("There is no such medium");
}

Medium mediumOf(const DatasetType& type) {
    return *std::ranges::find(kAllMedia, &type, [](Medium medium) { return &datasetTypeOf(medium); });
}

}  // namespace danlu
