#include "helpers/training_checks.h"
#include "nn/attention/choice.h"
#include "nn/autograd.h"
#include "simulator/simulator.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

using Tensors = std::vector<Tensor>;

Tensor headMajor(int seed, std::int64_t samples, std::int64_t tokens, std::int64_t heads, std::int64_t width) {
    return Random(seed).normal({samples, tokens, heads, width}).transpose(1, 2);
}

/// The three gradients and the output, by LibTorch's autograd on the textbook's formula in fp64.
Tensors byTextbook(const AttentionInputs& inputs, const Tensor& gradient) {
    Tensors leaves;
    for (const Tensor& x : {inputs.query, inputs.key, inputs.value})
        leaves.push_back(x.to(at::kDouble).requires_grad_());
    Tensor logits = leaves[0].matmul(leaves[1].mT()) / std::sqrt(static_cast<double>(inputs.key.size(3)));
    if (inputs.bias.defined()) logits = logits + inputs.bias;
    if (inputs.causal) logits = logits.masked_fill(at::ones_like(logits, at::kBool).triu(1), -1e30);
    const Tensor output = logits.softmax(3).matmul(leaves[2]);
    Tensors all = differentiate({output}, {gradient.to(at::kDouble)}, leaves);
    all.push_back(output);
    return all;
}

void verifyAgainstTextbook(const AttentionKernel& kernel, const AttentionInputs& inputs) {
    const Tensor& query = inputs.query;
    const Tensor gradient = headMajor(9, query.size(0), query.size(2), query.size(1), query.size(3));
    const Tensors results = kernel.forward(inputs);
    Tensors found = attentionBackward(kernel, inputs, results, gradient);
    found.push_back(results[0]);
    const Tensors expected = byTextbook(inputs, gradient);
    for (std::size_t i = 0; i < found.size(); ++i)
        VERIFY_AT_MOST(((found[i] - expected[i]).norm() / expected[i].norm()).item<double>(), 1e-5);
}

AttentionKernel cpuKernel(const char* name) {
    AttentionKernel kernel = attentionKernelsOf(at::kCPU).front();
    kernel.name = name;
    return kernel;
}

std::int64_t samplesInBackward = 0;
double secondsOfLastKernel = 0;

/// Like CUDA's memory-efficient kernel, it wants its log-sum-exp padded to 32 queries and contiguous.
AttentionKernel paddingKernel() {
    AttentionKernel kernel = cpuKernel("padding");
    kernel.queryAlignment = 32;
    kernel.forward = [](const AttentionInputs& inputs) {
        Tensors results = cpuKernel("").forward(inputs);
        results[1] = at::constant_pad_nd(results[1], {0, 31 - (inputs.query.size(2) + 31) % 32}).contiguous();
        return results;
    };
    kernel.backward = [](const AttentionInputs& inputs, const Tensors& results, const Tensor& gradient) {
        const std::int64_t queries = inputs.query.size(2);
        TORCH_CHECK(results[1].is_contiguous() && results[1].size(2) == (queries + 31) / 32 * 32);
        samplesInBackward = inputs.query.size(0);
        return cpuKernel("").backward(inputs, {results[0], results[1].narrow(2, 0, queries)}, gradient);
    };
    return kernel;
}

template <int Seconds>
AttentionKernel kernelTaking(const char* name) {
    AttentionKernel kernel = cpuKernel(name);
    kernel.takes = [](const AttentionInputs& inputs) {
        return inputs.query.scalar_type() == at::kFloat && inputs.query.size(3) == 64;
    };
    kernel.forward = [](const AttentionInputs& inputs) {
        secondsOfLastKernel = Seconds;
        return cpuKernel("").forward(inputs);
    };
    return kernel;
}

std::int64_t imaginedWorkspace(int capability, const Shape& shape, at::ScalarType type) {
    const Rank rank = Rank::imagine(1, 1);
    const ImaginedGpu card(capability);
    const Tensor x = at::empty(shape, at::dtype(type).device(at::kMeta)).transpose(1, 2);
    const Tensors results = attentionForward({x, x, x});
    const ChargeTo account(rank.memory);
    const Tensors gradients = attentionBackward({x, x, x}, results, x);
    return rank.peakBytes() - rank.liveBytes();
}

}  // namespace

class AttentionTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void thePlainKernelIsAttention() {
        const Tensor bias = Random(4).normal({2, 1, 1, 16});
        verifyAgainstTextbook(plainAttention(),
                              {headMajor(1, 2, 9, 3, 8), headMajor(2, 2, 16, 3, 8), headMajor(3, 2, 16, 3, 8), bias});
        // Long enough to take two turns.
        const auto tokens = [](int seed) { return headMajor(seed, 1, 2100, 4, 4); };
        verifyAgainstTextbook(plainAttention(), {tokens(1), tokens(2), tokens(3), {}, /*causal=*/true});
    }

    static void backwardOnFewKeysIsSpreadOverRunsOfQueries_data() {
        QTest::addColumn<int>("capability");
        QTest::addColumn<int>("samples");
        QTest::addColumn<int>("keys");
        QTest::addColumn<int>("runs");
        QTest::newRow("a caption") << 90 << 1 << 16 << 5;
        QTest::newRow("two captions") << 86 << 2 << 48 << 3;
        QTest::newRow("self-attention on Pascal") << 61 << 1 << 1365 << 1;
        QTest::newRow("an even length on Pascal") << 61 << 1 << 1366 << 2;
        QTest::newRow("self-attention on Ampere") << 86 << 1 << 1366 << 1;
        QTest::newRow("the CPU") << 0 << 1 << 16 << 1;
    }

    static void backwardOnFewKeysIsSpreadOverRunsOfQueries() {
        QFETCH(const int, capability);
        QFETCH(const int, samples);
        QFETCH(const int, keys);
        QFETCH(const int, runs);
        const ImaginedGpu card(capability);
        const Tensor bias = keys < 100 ? Random(4).normal({samples, 1, 1, keys}) : Tensor();
        verifyAgainstTextbook(paddingKernel(),
                              {headMajor(1, samples, std::max(keys, 1365), 2, 8), headMajor(2, samples, keys, 2, 8),
                               headMajor(3, samples, keys, 2, 8), bias});
        QCOMPARE(samplesInBackward, samples * runs);
    }

    static void theFastestSoundKernelIsChosen() {
        simulator::reset();
        const at::Device device = simulator::device(7);
        AttentionKernel wrong = kernelTaking<1>("wrong");
        // As a kernel might that mishandles the last tile.
        wrong.backward = [](const AttentionInputs& inputs, const Tensors& results, const Tensor& gradient) {
            const Tensors gradients = cpuKernel("").backward(inputs, results, gradient);
            if (inputs.key.size(2) > 1024) gradients[1].select(2, -1).zero_();
            return gradients;
        };
        AttentionKernel absent = kernelTaking<1>("absent");
        absent.mayBeAbsent = true;
        absent.forward = [](const AttentionInputs&) -> Tensors { TORCH_CHECK(false, "No execution plans"); };
        AttentionKernel onlyLong = kernelTaking<2>("only long");
        onlyLong.fewestTokens = 100;
        const std::array candidates{kernelTaking<4>("slow"), wrong, absent, kernelTaking<3>("fast"), onlyLong};
        const Timer timer = [](at::Device, const std::function<void()>& work) {
            work();
            return secondsOfLastKernel;
        };
        QCOMPARE(chooseAttentionKernels(device, candidates, timer).value().arguments.at("kernels"), Json({"wrong"}));

        const auto chosenFor = [&](std::int64_t tokens, std::int64_t width) {
            const Tensor x = headMajor(1, 1, tokens, 1, width).to(device);
            return std::string(attentionKernelFor({x, x, x}).name);
        };
        QCOMPARE(chosenFor(100, 64), "only long");
        QCOMPARE(chosenFor(99, 64), "fast");
        QCOMPARE(chosenFor(99, 128), "plain");
        // The CPU's own kernel rounds as a GPU's would, and must pass in every type.
        QVERIFY(!chooseAttentionKernels(device, attentionKernelsOf(device)));
        QCOMPARE(chosenFor(99, 128), "cpu");
    }

    /// Flash's fp32 buffer is [samples, tokens up to 128, heads, width up to 32], as flash_api.cpp allocates it.
    static void thePlanCountsBackwardsBufferInWholeTiles() {
        QCOMPARE(imaginedWorkspace(86, {1024, 16, 16, 72}, at::kBFloat16), 1024LL * 128 * 16 * 96 * 4);
        QCOMPARE(imaginedWorkspace(70, {1, 1024, 12, 128}, at::kFloat), 1024LL * 12 * 128 * 4);
    }
};

const Suite<AttentionTests> kAttentionSuite;

}  // namespace danlu::test

#include "attention_test.moc"
