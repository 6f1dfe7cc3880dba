#pragma once

#include <memory>

#include "base/files.h"
#include "nn/unit.h"

namespace danlu {

/// A network in an ONNX file, run on the CPU. The file is read at the first use. Safe to use from several threads.
class OnnxNetwork {
public:
    /// In an Input's shape, it leaves the side to the file.
    static constexpr std::int64_t kAsDeclared = 0;

    /// Inputs are bound by position, since releases name them differently. -1 stands for a side of any length.
    struct Input {
        at::ScalarType type = at::kFloat;
        Shape shape;
    };

    /// `usualName` is the file's name in a release, for messages.
    OnnxNetwork(fs::path file, std::string usualName, std::vector<Input> inputs);
    ~OnnxNetwork();
    OnnxNetwork(const OnnxNetwork&) = delete;
    OnnxNetwork& operator=(const OnnxNetwork&) = delete;

    /// Its first output, flattened, as at::kFloat or at::kLong. Throws InputError if the file is missing, damaged or of
    /// another kind.
    [[nodiscard]] Tensor run(const std::vector<Tensor>& inputs) const;
    /// As the file declares it, with -1 for a side of any length. Throws as `run` does.
    [[nodiscard]] Shape shapeOfInput(std::size_t index) const;
    /// Throws InputError, saying that the file is not the expected one, unless `fits`.
    void expect(bool fits) const;
    /// Tells files apart by their size and by pages from all over them. Throws InputError if there is none.
    [[nodiscard]] std::string fingerprint() const;

private:
    struct Loaded;

    void expectFile() const;
    void load() const;
    [[noreturn]] void fail(std::string_view reason) const;

    fs::path m_file;
    std::string m_usualName;
    std::vector<Input> m_inputs;
    std::unique_ptr<Loaded> m_loaded;
};

}  // namespace danlu
