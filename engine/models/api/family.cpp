#include "models/api/family.h"

#include <algorithm>

namespace danlu {

const PartKind* Family::kindServing(const std::string& key) const {
    const std::string own = experts && key == experts->secondKey ? kTransformer : key;
    const auto kind = std::ranges::find(parts, own, &PartKind::key);
    return kind == parts.end() ? nullptr : &*kind;
}

const PartKind* Family::readerOf(const std::string& tokenizer) const {
    const auto kind = std::ranges::find(parts, tokenizer, &PartKind::tokenizer);
    return kind == parts.end() ? nullptr : &*kind;
}

}  // namespace danlu
