#include "models/shared/onnx.h"

#include <ATen/Parallel.h>
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <mutex>

#include "base/error.h"
#include "weights/checksum.h"
#include "weights/mapped_file.h"

namespace danlu {
namespace {

Ort::Env& onnxEnvironment() {
    // Never destroyed, since a session may outlive static objects. Failures reach us as exceptions, not in its log.
    static auto* const environment = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "danlu");
    return *environment;
}

std::optional<at::ScalarType> scalarTypeOf(ONNXTensorElementDataType type) {
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) return at::kFloat;
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32) return at::kInt;
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64) return at::kLong;
    return std::nullopt;
}

bool accepts(const Ort::TypeInfo& declared, const OnnxNetwork::Input& input) {
    if (declared.GetONNXType() != ONNX_TYPE_TENSOR) return false;
    const auto tensor = declared.GetTensorTypeAndShapeInfo();
    const auto sideFits = [](std::int64_t side, std::int64_t given) {
        return side < 0 || side == given || given == OnnxNetwork::kAsDeclared;
    };
    return scalarTypeOf(tensor.GetElementType()) == input.type &&
           std::ranges::equal(tensor.GetShape(), input.shape, sideFits);
}

}  // namespace

struct OnnxNetwork::Loaded {
    std::mutex loading;
    std::unique_ptr<Ort::Session> session;
};

OnnxNetwork::OnnxNetwork(fs::path file, std::string usualName, std::vector<Input> inputs)
    : m_file(std::move(file)),
      m_usualName(std::move(usualName)),
      m_inputs(std::move(inputs)),
      m_loaded(std::make_unique<Loaded>()) {}

OnnxNetwork::~OnnxNetwork() = default;

void OnnxNetwork::expect(bool fits) const {
    if (!fits) throw InputError("onnx.other_network", {{"path", m_file.string()}, {"name", m_usualName}});
}

void OnnxNetwork::expectFile() const {
    std::error_code ignored;
    if (!fs::is_regular_file(m_file, ignored)) {
        throw InputError("onnx.missing", {{"path", m_file.string()}, {"name", m_usualName}});
    }
}

std::string OnnxNetwork::fingerprint() const {
    constexpr std::size_t kPage = 4096;
    constexpr std::size_t kPages = 256;
    expectFile();
    const MappedFile file(m_file);
    const std::string_view bytes = file.bytes();
    std::string sample = std::to_string(bytes.size());
    for (std::size_t at = 0; at < bytes.size(); at += std::max(kPage, bytes.size() / kPages)) {
        sample += bytes.substr(at, kPage);
    }
    return checksumOf(sample);
}

void OnnxNetwork::load() const {
    const std::scoped_lock lock(m_loaded->loading);
    if (m_loaded->session) return;
    expectFile();
    Ort::Env& environment = onnxEnvironment();
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(at::get_num_threads());
    // Idle threads would take cores from decoding, and an arena would stay allocated while the job trains.
    options.AddConfigEntry("session.intra_op.allow_spinning", "0");
    options.DisableCpuMemArena();
    // Fused with a Pad, CAM++'s pooling would divide its last, shorter segment by the full length.
    options.AddConfigEntry("optimization.disable_specified_optimizers", "Pad_Fusion");
    auto session = std::make_unique<Ort::Session>(environment, m_file.c_str(), options);
    expect(session->GetInputCount() == m_inputs.size() && session->GetOutputCount() > 0);
    for (std::size_t i = 0; i < m_inputs.size(); ++i) expect(accepts(session->GetInputTypeInfo(i), m_inputs[i]));
    m_loaded->session = std::move(session);
}

Tensor OnnxNetwork::run(const std::vector<Tensor>& inputs) const try {
    load();
    Ort::Session& session = *m_loaded->session;
    const Ort::MemoryInfo host = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    const std::vector<std::string> names = session.GetInputNames();
    std::vector<Tensor> dense;
    Ort::IoBinding binding(session);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Tensor& input = dense.emplace_back(inputs[i].to(m_inputs.at(i).type).contiguous());
        const auto type = session.GetInputTypeInfo(i).GetTensorTypeAndShapeInfo().GetElementType();
        binding.BindInput(names[i].c_str(), Ort::Value::CreateTensor(host, input.data_ptr(), input.nbytes(),
                                                                     input.sizes().data(), input.dim(), type));
    }
    binding.BindOutput(session.GetOutputNames().front().c_str(), host);
    session.Run(Ort::RunOptions(), binding);

    Ort::Value output = std::move(binding.GetOutputValues().front());
    expect(output.IsTensor());
    const Ort::TensorTypeAndShapeInfo form = output.GetTensorTypeAndShapeInfo();
    const std::optional<at::ScalarType> type = scalarTypeOf(form.GetElementType());
    expect(type.has_value());
    return at::from_blob(output.GetTensorMutableRawData(), {static_cast<std::int64_t>(form.GetElementCount())}, *type)
        .to(type == at::kFloat ? at::kFloat : at::kLong, /*non_blocking=*/false, /*copy=*/true);
} catch (const Ort::Exception& error) {
    fail(error.what());
}

Shape OnnxNetwork::shapeOfInput(std::size_t index) const try {
    load();
    return m_loaded->session->GetInputTypeInfo(index).GetTensorTypeAndShapeInfo().GetShape();
} catch (const Ort::Exception& error) {
    fail(error.what());
}

void OnnxNetwork::fail(std::string_view reason) const {
    throw InputError(
        "onnx.unusable",
        {{"path", m_file.string()}, {"name", m_usualName}, {"reason", reason.substr(0, reason.find('\n'))}});
}

}  // namespace danlu
