#include "helpers/weight_fixtures.h"

#include <c10/util/accumulate.h>

#include <QProcess>

#include "base/installation.h"
#include "weights/pickle/torch_file.h"
#include "weights/safetensors.h"
#include "weights/safetensors_header.h"

namespace danlu::test {

fs::path writeSparseFile(const fs::path& file, const Json& shapes, const std::string& prefix) {
    std::vector<safetensors::Entry> entries;
    std::int64_t end = 0;
    for (const auto& [name, shape] : shapes.items()) {
        const std::int64_t begin = std::exchange(end, end + 2 * c10::multiply_integers(shape.get<Shape>()));
        entries.push_back({{prefix + name, shape.get<Shape>(), at::kBFloat16}, begin, end});
    }
    const std::string header = safetensors::formatHeader(entries, {});
    makeFolder(file.parent_path());
    writeFileAtomically(file, header);
    fs::resize_file(file, header.size() + end);
    return file;
}

fs::path saveWeights(const fs::path& file, const TensorMap& tensors, const std::string& wrapper) {
    makeFolder(file.parent_path());
    if (file.extension() == ".safetensors") {
        saveSafetensors(file, tensors);
        return file;
    }
    std::vector<StoredTensor> stored;
    for (const auto& [name, tensor] : tensors) {
        stored.push_back({.header = {name, tensor.sizes().vec(), tensor.scalar_type()},
                          .keys = wrapper.empty() ? std::vector{name} : std::vector{wrapper, name}});
    }
    pickle::writeTorchFile(file, stored, [&](const std::string& name) { return tensors.at(name); });
    return file;
}

Json askCommandLine(const std::vector<std::string>& words) {
    QStringList arguments{"--json"};
    for (const std::string& word : words) arguments << QString::fromStdString(word);
    QProcess process;
    process.start(QString::fromStdString(programFolder() / "danlu-cli"), arguments);
    process.waitForFinished(-1);
    return Json::parse(process.readAllStandardOutput().toStdString());
}

}  // namespace danlu::test
