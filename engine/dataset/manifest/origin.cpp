#include "dataset/manifest/origin.h"

#include "base/error.h"

namespace danlu {
namespace {

constexpr int kOriginVersion = 1;

}  // namespace

std::optional<DatasetOrigin> DatasetOrigin::above(const fs::path& folder) {
    for (fs::path place = folder; place.has_relative_path(); place = place.parent_path()) {
        const fs::path file = place / kFileName;
        if (std::error_code absent; !fs::exists(file, absent)) continue;
        const Json record = readJsonFile(file);
        if (const Json version = record.value("version", Json()); version.is_number() && version > kOriginVersion)
            throw InputError("format_too_new", {{"path", file.string()}, {"version", version}});
        if (!record.value("original", Json()).is_string()) throw InputError("json_damaged", {{"path", file.string()}});
        return DatasetOrigin{.copy = place, .original = record["original"].get<std::string>()};
    }
    return std::nullopt;
}

std::string DatasetOrigin::recordFor(const fs::path& folder) {
    // The manifests in a copy of a copy still name the first place.
    const std::optional<DatasetOrigin> earlier = above(folder);
    const fs::path first = earlier ? earlier->original / folder.lexically_relative(earlier->copy) : folder;
    return toLine({{"version", kOriginVersion}, {"original", first.lexically_normal().string()}});
}

std::optional<fs::path> DatasetOrigin::inCopy(const fs::path& path) const {
    const fs::path relative = path.lexically_normal().lexically_relative(original);
    if (relative.empty() || *relative.begin() == "..") return std::nullopt;
    return (copy / relative).lexically_normal();
}

}  // namespace danlu
