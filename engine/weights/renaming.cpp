#include "weights/renaming.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"

namespace danlu {
namespace {

using Parts = std::vector<std::string>;
using Slices = std::vector<Renaming::Slice>;

constexpr std::int64_t kMostLayers = 128;

Parts partsOf(std::string_view name) {
    Parts parts;
    while (!name.empty()) {
        const std::size_t dot = std::min(name.find('.'), name.size());
        parts.emplace_back(name.substr(0, dot));
        name.remove_prefix(std::min(dot + 1, name.size()));
    }
    return parts;
}

class Substitution {
public:
    Substitution(std::string_view pattern, std::string_view replacement)
        : m_anchored(pattern.starts_with('^')),
          m_pattern(partsOf(pattern.substr(m_anchored ? 1 : 0))),
          m_replacement(partsOf(replacement.substr(replacement.starts_with('^') ? 1 : 0))) {
        for (const std::string& part : m_pattern) {
            if (part.size() > m_longestWord.size() && part != "*") m_longestWord = part;
        }
    }

    /// Empty if the pattern is not in the name.
    [[nodiscard]] std::optional<std::string> operator()(const std::string& name) const {
        if (name.find(m_longestWord) == std::string::npos) return std::nullopt;
        const Parts parts = partsOf(name);
        const auto match = std::ranges::search(
            parts, m_pattern,
            [](const std::string& part, const std::string& wanted) { return wanted == "*" || part == wanted; });
        if (match.empty() || (m_anchored && match.begin() != parts.begin())) return std::nullopt;

        Parts result(parts.begin(), match.begin());
        auto wildcard = m_pattern.begin();
        for (const std::string& part : m_replacement) {
            if (part != "*") {
                result.push_back(part);
                continue;
            }
            wildcard = std::find(wildcard, m_pattern.end(), "*");
            TORCH_CHECK(wildcard != m_pattern.end(), "A replacement has more wildcards than its pattern");
            result.push_back(match[wildcard++ - m_pattern.begin()]);
        }
        result.insert(result.end(), match.end(), parts.end());
        return fmt::to_string(fmt::join(result, "."));
    }

private:
    bool m_anchored;
    Parts m_pattern;
    Parts m_replacement;
    std::string m_longestWord;
};

}  // namespace

Renaming& Renaming::replace(const std::string& pattern, const std::string& stored) {
    return rewrite([substitute = Substitution(pattern, stored)](const std::string& name) {
        return substitute(name).value_or(name);
    });
}

Renaming& Renaming::join(const std::string& pattern, const std::vector<std::string>& stored) {
    std::vector<Substitution> substitutions;
    substitutions.reserve(stored.size());
    for (const std::string& each : stored) substitutions.emplace_back(pattern, each);
    m_rules.emplace_back([substitutions](const Slice& slice) {
        Slices slices;
        for (const Substitution& substitute : substitutions) {
            if (const auto name = substitute(slice.name)) slices.push_back({*name});
        }
        return slices.empty() ? Slices{slice} : slices;
    });
    return *this;
}

Renaming& Renaming::split(const std::vector<std::string>& patterns, const std::string& stored) {
    const std::int64_t count = std::ssize(patterns);
    for (std::int64_t index = 0; index < count; ++index) {
        m_rules.emplace_back([substitute = Substitution(patterns[index], stored), index, count](const Slice& slice) {
            const auto name = substitute(slice.name);
            return Slices{name ? Slice{*name, index * slice.count + slice.index, count * slice.count} : slice};
        });
    }
    return *this;
}

Renaming& Renaming::swapHalves(const std::string& pattern) {
    m_rules.emplace_back([matches = Substitution(pattern, pattern)](const Slice& slice) {
        if (!matches(slice.name)) return Slices{slice};
        return Slices{{slice.name, 2 * slice.index + 1, 2 * slice.count},
                      {slice.name, 2 * slice.index, 2 * slice.count}};
    });
    return *this;
}

Renaming& Renaming::rewrite(std::function<std::string(const std::string&)> function) {
    m_rules.emplace_back([function = std::move(function)](const Slice& slice) {
        return Slices{{function(slice.name), slice.index, slice.count}};
    });
    return *this;
}

Slices Renaming::locate(const std::string& name) const {
    Slices slices{{name}};
    for (const auto& rule : m_rules) {
        Slices next;
        for (const Slice& slice : slices) std::ranges::move(rule(slice), std::back_inserter(next));
        slices = std::move(next);
    }
    return slices;
}

StoredShapes::StoredShapes(const TensorSource& stored, std::string prefix, const Renaming& renaming, std::string label)
    : m_stored(&stored), m_prefix(std::move(prefix)), m_renaming(&renaming), m_label(std::move(label)) {}

Slices StoredShapes::locate(const std::string& name) const {
    Slices slices = m_renaming->locate(name);
    for (Renaming::Slice& slice : slices) slice.name.insert(0, m_prefix);
    return slices;
}

std::optional<std::vector<std::int64_t>> StoredShapes::find(const std::string& name) const {
    const Slices slices = locate(name);
    std::optional<std::vector<std::int64_t>> whole;
    for (const Renaming::Slice& slice : slices) {
        if (!m_stored->contains(slice.name)) return std::nullopt;
        std::vector<std::int64_t> sides = m_stored->header(slice.name).shape;
        if (slices.size() == 1 && slice.count == 1) return sides;
        if (sides.empty() || sides[0] % slice.count != 0) return std::nullopt;
        sides[0] /= slice.count;
        if (whole) {
            if (at::IntArrayRef(sides).slice(1) != at::IntArrayRef(*whole).slice(1)) return std::nullopt;
            if (__builtin_add_overflow(sides[0], whole->front(), sides.data())) return std::nullopt;
        }
        whole = sides;
    }
    return whole;
}

std::vector<std::int64_t> StoredShapes::shape(const std::string& name) const {
    if (auto found = find(name)) return *found;
    throw InputError("weights.tensor_missing", {{"path", m_label}, {"name", locate(name).front().name}});
}

std::int64_t StoredShapes::side(const std::string& name, std::int64_t index) const {
    const std::vector<std::int64_t> sides = shape(name);
    if (index < 0) index += std::ssize(sides);
    if (index >= 0 && index < std::ssize(sides) && sides[index] > 0) return sides[index];
    throw InputError("weights.tensor_shape", {{"path", m_label}, {"name", locate(name).front().name}});
}

std::int64_t StoredShapes::count(const std::string& pattern) const {
    const std::size_t star = pattern.find('*');
    for (std::int64_t number = kMostLayers; number > 0; --number) {
        if (has(std::string(pattern).replace(star, 1, std::to_string(number - 1)))) return number;
    }
    return 0;
}

}  // namespace danlu
