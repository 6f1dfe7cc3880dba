#include "job/course/stars.h"

#include "base/error.h"
#include "job/safekeeping.h"

namespace danlu {
namespace {

constexpr int kStarVersion = 1;

fs::path starOf(const CheckpointFolder& checkpoint) {
    return checkpoint.root() / ".star.json";
}

}  // namespace

bool isStarred(const CheckpointFolder& checkpoint) {
    // Even a damaged star keeps its checkpoint.
    return nameIsTaken(starOf(checkpoint));
}

void setStarred(const CheckpointFolder& checkpoint, bool starred) {
    const std::string path = checkpoint.root().string();
    if (!nameIsTaken(checkpoint.record())) throw InputError("checkpoint_gone", {{"path", path}});
    if (starred) return writeFileAtomically(starOf(checkpoint), toLine({{"version", kStarVersion}}));
    std::error_code error;
    fs::remove(starOf(checkpoint), error);
    if (error) throw Error("write_failed", {{"path", path}, {"reason", systemReason(error.value())}});
}

}  // namespace danlu
