#include "weights/renamed_weights.h"

#include <c10/util/accumulate.h>

#include <algorithm>

namespace danlu {
namespace {

std::vector<std::int64_t> squeezed(std::vector<std::int64_t> shape) {
    std::erase(shape, 1);
    return shape;
}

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
    for (const Run& run : runs)
        pieces.push_back(elements(m_stored->tensor(run.storedName), run.storedOffset, run.length));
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
    std::vector<at::Tensor> pieces;
    for (const Run& run : runs) {
        const std::vector<at::Tensor> stored = m_stored->packedRows(run.storedName);
        pieces.resize(stored.size());
        for (std::size_t i = 0; i < stored.size(); ++i) {
            const at::Tensor rows = stored[i].narrow(0, run.storedOffset / shape[1], run.length / shape[1]);
            pieces[i] = pieces[i].defined() ? at::cat({pieces[i], rows}) : rows;
        }
    }
    return pieces;
}

std::vector<at::Tensor> RenamedWeights::ingredients(const std::string& name) const {
    std::vector<at::Tensor> all;
    for (const Run& run : m_tensors.at(name).runs) {
        std::ranges::move(m_stored->ingredients(run.storedName), std::back_inserter(all));
    }
    return all;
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
    for (const Run& run : m_runsByStoredName.at(storedName)) {
        elements(restored, run.storedOffset, run.length).copy_(elements(values(run.name), run.offset, run.length));
    }
    return restored;
}

}  // namespace danlu
