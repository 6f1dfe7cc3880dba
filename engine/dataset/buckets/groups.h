#pragma once

#include "dataset/usage.h"

namespace danlu {

/// The items of one source that share a size, a length and repeats: its clips, or its stills.
struct SourceGroup {
    /// The keys that set the group, as a table of [[data.sources]] spells them. In [data] they follow "data.".
    struct Keys {
        std::string width;
        std::string height;
        std::string frames;  ///< Empty for stills.
        std::string repeats;
        /// Only where the group trains at several sizes, in place of the width and the height.
        std::string resolutions;
    };

    bool holdsStills = false;
    Keys keys;
    /// What those keys come to. A manifest or a folder's name may give single items other values.
    Bucket size;
    int repeats = 1;

    int items = 0;
    int usable = 0;
    /// The windows of the usable items in one epoch, with their repeats.
    std::int64_t samples = 0;
    /// The bucket that most of them fall into; all zero if there is none.
    Bucket commonest;
};

/// For a dataset to which the target was applied. A group without items is left out, so recordings and texts have none.
std::vector<SourceGroup> groupsOf(const Dataset& dataset, const Target& target);

void to_json(Json& json, const SourceGroup& group);

}  // namespace danlu
