#include "parallel/replay/recorder.h"

namespace danlu {
namespace {

std::map<at::DeviceType, Recorder::Factory>& recorderFactories() {
    static std::map<at::DeviceType, Recorder::Factory> factories{{at::kCUDA, cudaRecorder}};
    return factories;
}

}  // namespace

std::unique_ptr<Recorder> Recorder::of(at::Device device) {
    const auto found = recorderFactories().find(device.type());
    return found == recorderFactories().end() ? nullptr : found->second(device);
}

void Recorder::install(at::DeviceType type, Factory factory) {
    recorderFactories()[type] = factory;
}

}  // namespace danlu
