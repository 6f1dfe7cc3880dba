#include "weights/tensor_source.h"

namespace danlu {
namespace {

class JoinedWeights final : public TensorSource {
public:
    explicit JoinedWeights(const std::map<std::string, std::shared_ptr<const TensorSource>>& byPrefix) {
        for (const auto& [prefix, source] : byPrefix) {
            for (const std::string& name : source->names()) m_origins[prefix + name] = {source, name};
        }
    }

    [[nodiscard]] std::vector<std::string> names() const override { return keysOf(m_origins); }
    [[nodiscard]] bool contains(const std::string& name) const override { return m_origins.contains(name); }
    [[nodiscard]] at::Tensor tensor(const std::string& name) const override {
        const Origin& origin = m_origins.at(name);
        return origin.source->tensor(origin.name);
    }
    [[nodiscard]] TensorHeader header(const std::string& name) const override {
        const Origin& origin = m_origins.at(name);
        TensorHeader found = origin.source->header(origin.name);
        found.name = name;
        return found;
    }
    [[nodiscard]] std::vector<at::Tensor> ingredients(const std::string& name) const override {
        const Origin& origin = m_origins.at(name);
        return origin.source->ingredients(origin.name);
    }
    [[nodiscard]] std::vector<at::Tensor> packedRows(const std::string& name) const override {
        const Origin& origin = m_origins.at(name);
        return origin.source->packedRows(origin.name);
    }

private:
    struct Origin {
        std::shared_ptr<const TensorSource> source;
        std::string name;
    };

    std::map<std::string, Origin> m_origins;
};

}  // namespace

std::shared_ptr<const TensorSource> joinWeights(
    const std::map<std::string, std::shared_ptr<const TensorSource>>& byPrefix) {
    return std::make_shared<const JoinedWeights>(byPrefix);
}

}  // namespace danlu
