#include "nn/shape_kernels.h"

#include "helpers/training_checks.h"
#include "support/suite.h"

namespace danlu::test {

class ShapeKernelsTests : public QObject {
    Q_OBJECT

    using Operation = std::function<Tensor(const Tensor& x_BCHW)>;

    /// The result and the input's gradient.
    static std::string outcomeOn(at::Device device, const Operation& operation) {
        const Tensor x = at::ones({2, 4, 6, 8}, device).requires_grad_();
        const Tensor result = operation(x);
        if (result.requires_grad()) result.sum().backward();
        return c10::str(result.sizes(), result.scalar_type(),
                        x.grad().defined() ? x.grad().sizes() : at::IntArrayRef());
    }

private Q_SLOTS:
    static void shapesAndTypesAreThoseOfTheCpu() {
        installShapeKernels();
        const std::vector<Operation> operations{
            [](const Tensor& x) { return at::conv2d(x, x.new_ones({5, 4, 3, 3}), x.new_ones(5), 2, 1); },
            [](const Tensor& x) { return at::conv3d(x.unsqueeze(0), x.new_ones({3, 2, 2, 1, 3})); },
            [](const Tensor& x) { return at::conv1d(x[0], x.new_ones({4, 3, 3}), {}, 1, at::IntArrayRef{2}, 2, 2); },
            [](const Tensor& x) { return at::conv_transpose2d(x, x.new_ones({4, 3, 4, 4}), {}, 2, 1); },
            [](const Tensor& x) { return at::layer_norm(x, {8}, x.new_ones(8).requires_grad_()); },
            [](const Tensor& x) { return at::group_norm(x, 2, x.new_ones(4), x.new_ones(4)); },
            [](const Tensor& x) { return at::scaled_dot_product_attention(x.narrow(2, 0, 3), x, x); },
            [](const Tensor& x) { return at::embedding(x[0][0], x.new_ones({3, 2}, at::kLong)); },
            [](const Tensor& x) { return x.flip(1).roll(1, 2).abs().relu(); },
            [](const Tensor& x) { return at::where(x[0] > 0, x, 1).masked_fill(x[0][0] > 0, 2); },
            [](const Tensor& x) { return x.isnan().logical_not(); },
            [](const Tensor& x) { return x.detach().max(); }};
        for (const Operation& operation : operations) {
            QCOMPARE(outcomeOn(at::kMeta, operation), outcomeOn(at::kCPU, operation));
        }
    }

    static void attentionHoldsNoScores() {
        const Rank rank = Rank::imagine(1, 1);
        const ChargeTo account(rank.memory);
        const Tensor x = at::empty({1, 1, 100'000, 16}, at::kMeta);
        std::ignore = at::scaled_dot_product_attention(x, x, x);
        VERIFY_AT_MOST(rank.peakBytes(), 3 * x.nbytes());
    }
};

const Suite<ShapeKernelsTests> kShapeKernelsSuite;

}  // namespace danlu::test

#include "shape_kernels_test.moc"
