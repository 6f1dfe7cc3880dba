// LibTorch's own CUDAGraph would tie each graph to the device's random numbers, and warn of every unit without work.

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/util/ScopeExit.h>

#include <atomic>

#include "parallel/replay/recorder.h"

namespace danlu {
namespace {

std::atomic<int>& livingRecorders() {
    static std::atomic<int> count = 0;
    return count;
}

class CudaRecorder final : public Recorder {
public:
    explicit CudaRecorder(at::Device device) : m_device(device.index()) {
        // During a recording, the allocator cannot free what it has cached, such as a decoder's blocks.
        c10::cuda::CUDACachingAllocator::emptyCache();
        ++livingRecorders();
    }
    CudaRecorder(const CudaRecorder&) = delete;
    CudaRecorder& operator=(const CudaRecorder&) = delete;

    ~CudaRecorder() override {
        --livingRecorders();
        // The allocator counts each recording as a user of the pool.
        for (; m_uses > 0; --m_uses) c10::cuda::CUDACachingAllocator::releasePool(m_device, m_pool);
        try {
            const c10::cuda::CUDAGuard guard(m_device);
            c10::cuda::CUDACachingAllocator::emptyCache(m_pool);
        } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): a failed device has told of its fault already.
        }
    }

    Replay record(const std::function<void()>& work) override {
        const std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> graph(capture(work), cudaGraphDestroy);
        std::size_t nodes = 0;
        C10_CUDA_CHECK(cudaGraphGetNodes(graph.get(), nullptr, &nodes));
        if (nodes == 0) return {};
        cudaGraphExec_t made = nullptr;
        C10_CUDA_CHECK(cudaGraphInstantiate(&made, graph.get(), 0));
        const std::shared_ptr<CUgraphExec_st> executable(made, [device = m_device](cudaGraphExec_t unused) {
            // As in streams.cpp. CUDA frees a graph only after its launches have ended.
            const c10::cuda::CUDAGuard guard(device);
            std::ignore = cudaGraphExecDestroy(unused);
        });
        // Otherwise the first launch would take the memory for it, where a failure ends the step.
        C10_CUDA_CHECK(cudaGraphUpload(made, c10::cuda::getCurrentCUDAStream(m_device)));
        return [executable] { C10_CUDA_CHECK(cudaGraphLaunch(executable.get(), c10::cuda::getCurrentCUDAStream())); };
    }

    [[nodiscard]] Tensor placeOf(const Tensor& tensor) const override {
        if (tensor.numel() == 0) return tensor;
        // Told the device, LibTorch does not ask CUDA about the address in the middle of a recording.
        return at::for_blob(tensor.data_ptr(), tensor.sizes())
            .strides(tensor.strides())
            .options(tensor.options())
            .target_device(tensor.device())
            .make_tensor();
    }

private:
    cudaGraph_t capture(const std::function<void()>& work) {
        cudaStream_t stream = c10::cuda::getCurrentCUDAStream(m_device);
        c10::cuda::CUDACachingAllocator::beginAllocateToPool(m_device, m_pool,
                                                             [stream](cudaStream_t other) { return other == stream; });
        ++m_uses;
        const auto leavePool =
            c10::make_scope_exit([&] { c10::cuda::CUDACachingAllocator::endAllocateToPool(m_device, m_pool); });
        // In this mode the other ranks' threads stay free to allocate and to wait.
        C10_CUDA_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
        cudaGraph_t graph = nullptr;
        try {
            work();
        } catch (...) {
            if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) std::ignore = cudaGraphDestroy(graph);
            // Left in place, the error would be reported for the next kernel.
            std::ignore = cudaGetLastError();
            throw;
        }
        C10_CUDA_CHECK(cudaStreamEndCapture(stream, &graph));
        return graph;
    }

    c10::DeviceIndex m_device;
    c10::MempoolId_t m_pool = at::cuda::graph_pool_handle();
    int m_uses = 0;
};

}  // namespace

std::unique_ptr<Recorder> cudaRecorder(at::Device device) {
    return std::make_unique<CudaRecorder>(device);
}

bool mayHaveCudaGraphs() {
    return livingRecorders() > 0;
}

}  // namespace danlu
