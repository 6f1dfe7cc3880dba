#pragma once

#include "dataset/types/dataset_type.h"

namespace danlu {

/// Opens the item's mask, and adds it to what was `found` in the item's whole file, or else why it does not fit.
void examineMask(const DatasetItem& item, FileMemo& memo, Examination& found);

}  // namespace danlu
