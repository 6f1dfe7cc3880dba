#include "weights/renamed_weights.h"

#include <c10/util/accumulate.h>

#include <algorithm>

namespace danlu {
namespace {

std::vector<std::int64_t> squeezed(std::vector<std::int64_t> shape) {
    std::erase(shape, 1);
    return shape;
}

/// Many runs may lie in one tensor, which may take work to make.
class MadeOnce {
public:
    explicit MadeOnce(RenamedWeights::Values make) : m_make(std::move(make)) {}

    const at::Tensor& operator[](const std::string& name) {
        at::Tensor& tensor = m_made[name];
        if (!tensor.defined()) tensor = m_make(name);
        return tensor;
    }

private:
    RenamedWeights::Values m_make;
    std::map<std::string, at::Tensor> m_made;
};

at::Tensor elements(const at::Tensor& tensor, std::int64_t offset, std::int64_t length) {
    return tensor.reshape(-1).narrow(0, offset, length);
}

}  // namespace

RenamedWeights::RenamedWeights(std::shared_ptr<const TensorSource> stored, const StoredShapes& shapes,
                               const std::map<std::string, std::vector<std::int64_t>>& declared)
    : m_stored(std::move(stored)) {
    for (const auto& [name, shape] : declared) {
        const std::vector<Renaming::Slice> slices = shapes.locate(name);
        // Integers would be a quantisation whose scales are not understood.
        const auto isReal = [&](const Renaming::Slice& slice) {
            return at::isFloatingType(m_stored->header(slice.name).type);
        };
        if (!shapes.has(name) || squeezed(shapes.shape(name)) != squeezed(shape) ||
            !std::ranges::all_of(slices, isReal)) {
            for (const Renaming::Slice& slice : slices) m_missing.insert(slice.name);
            continue;
        }
        Declared& tensor = m_tensors[name] = {shape, {}};
        std::int64_t offset = 0;
        for (const Renaming::Slice& slice : slices) {
            const std::int64_t length = c10::multiply_integers(m_stored->header(slice.name).shape) / slice.count;
            tensor.runs.push_back({name, slice.name, offset, slice.index * length, length});
            m_runsByStoredName[slice.name].push_back(tensor.runs.back());
            offset += length;
        }
    }
}

at::Tensor RenamedWeights::tensor(const std::string& name) const {
    const auto& [shape, runs] = m_tensors.at(name);
    std::vector<at::Tensor> pieces;
    pieces.reserve(runs.size());
    MadeOnce stored([this](const std::string& storedName) { return m_stored->tensor(storedName); });
    for (const Run& run : runs) pieces.push_back(elements(stored[run.storedName], run.storedOffset, run.length));
    // fp8 cannot be promoted.
    if (std::ranges::any_of(pieces, [&](const at::Tensor& piece) { return piece.dtype() != pieces[0].dtype(); })) {
        for (at::Tensor& piece : pieces) piece = piece.to(at::kFloat);
    }
    return (pieces.size() == 1 ? pieces[0] : at::cat(pieces)).view(shape);
}

TensorHeader RenamedWeights::header(const std::string& name) const {
    const auto& [shape, runs] = m_tensors.at(name);
    const TensorHeader first = m_stored->header(runs.front().storedName);
    // A matrix stays packed if it consists of whole stored rows that are all packed alike.
    const auto isAlike = [&, &wanted = shape](const Run& run) {
        const TensorHeader stored = m_stored->header(run.storedName);
        return stored.packing == first.packing && wanted.size() == 2 && stored.shape.size() == 2 &&
               stored.shape[1] == wanted[1] && run.length % wanted[1] == 0;
    };
    const bool staysPacked = first.packing != Packing() && std::ranges::all_of(runs, isAlike);
    return {name, shape, first.type, staysPacked ? first.packing : Packing()};
}

std::vector<at::Tensor> RenamedWeights::packedRows(const std::string& name) const {
    if (header(name).packing == Packing()) return {};
    const auto& [shape, runs] = m_tensors.at(name);
    std::vector<std::vector<at::Tensor>> rowsByPiece;
    for (const Run& run : runs) {
        const std::vector<at::Tensor> stored = m_stored->packedRows(run.storedName);
        rowsByPiece.resize(stored.size());
        for (std::size_t i = 0; i < stored.size(); ++i)
            rowsByPiece[i].push_back(stored[i].narrow(0, run.storedOffset / shape[1], run.length / shape[1]));
    }
    std::vector<at::Tensor> pieces;
    pieces.reserve(rowsByPiece.size());
    for (const std::vector<at::Tensor>& rows : rowsByPiece)
        pieces.push_back(rows.size() == 1 ? rows[0] : at::cat(rows));
    return pieces;
}

std::vector<at::Tensor> RenamedWeights::ingredients(const std::string& name) const {
    std::vector<at::Tensor> all;
    for (const Run& run : m_tensors.at(name).runs) {
        std::ranges::move(m_stored->ingredients(run.storedName), std::back_inserter(all));
    }
    return all;
}

std::shared_ptr<const RenamedWeights> RenamedWeights::withInterleavedRows(std::string_view ending, std::int64_t parts,
                                                                          std::int64_t pieces) const {
    // NOLINTNEXTLINE(modernize-make-shared): the constructor is private.
    std::shared_ptr<RenamedWeights> copy(new RenamedWeights);
    copy->m_stored = m_stored;
    copy->m_tensors = m_tensors;
    copy->m_runsByStoredName = m_runsByStoredName;
    copy->m_missing = m_missing;
    for (auto& [name, declared] : copy->m_tensors) {
        if (!name.ends_with(ending)) continue;
        TORCH_CHECK(declared.runs.size() == 1 && declared.shape.front() % (parts * pieces) == 0);
        const Run whole = std::exchange(declared.runs, {}).front();
        const std::int64_t length = whole.length / (parts * pieces);
        for (std::int64_t index = 0; index < parts * pieces; ++index) {
            const std::int64_t turn = index % pieces * parts + index / pieces;
            declared.runs.push_back({name, whole.storedName, index * length, turn * length, length});
        }
        copy->m_runsByStoredName[whole.storedName] = declared.runs;
    }
    return copy;
}

bool RenamedWeights::uses(const std::string& storedName) const {
    const auto runs = m_runsByStoredName.find(storedName);
    if (runs == m_runsByStoredName.end()) return false;
    std::int64_t read = 0;
    for (const Run& run : runs->second) read += run.length;
    return read >= c10::multiply_integers(m_stored->header(storedName).shape);
}

at::Tensor RenamedWeights::restore(const std::string& storedName, const Values& values) const {
    if (!uses(storedName)) return m_stored->tensor(storedName);
    const at::Tensor restored = at::empty(m_stored->header(storedName).shape, at::kFloat);
    MadeOnce given(values);
    for (const Run& run : m_runsByStoredName.at(storedName)) {
        elements(restored, run.storedOffset, run.length).copy_(elements(given[run.name], run.offset, run.length));
    }
    return restored;
}

}  // namespace danlu
