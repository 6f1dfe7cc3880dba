#include "nn/positions.h"

#include <algorithm>
#include <numeric>

#include "nn/autograd.h"

namespace danlu {
namespace {

Tensor frequencies(std::int64_t width, double base, at::Device device) {
    const Tensor steps = at::arange(width / 2, at::dtype(at::kDouble).device(device));
    return steps.mul_(-2 * std::log(base) / static_cast<double>(width)).exp_();
}

Tensor turn(const Tensor& x_BNHD, const Tensor& turns) {
    const Tensor pairs = at::view_as_complex(x_BNHD.to(at::kFloat).contiguous().unflatten(-1, {-1, 2}));
    return at::view_as_real(pairs * turns).flatten(-2).to(x_BNHD.scalar_type());
}

}  // namespace

Tensor sinusoids(const Tensor& values_B, std::int64_t width) {
    const Tensor angles = values_B.to(at::kDouble).unsqueeze(1) * frequencies(width, 10000, values_B.device());
    return at::cat({angles.cos(), angles.sin()}, 1).to(at::kFloat);
}

Tensor rotaryTable(const Shape& grid, const Shape& widths, double base, at::Device device) {
    std::vector<Tensor> axes;
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
        const Tensor rates = frequencies(widths[axis], base, device);
        const Tensor angles = at::arange(grid[axis], rates.options()).unsqueeze(1) * rates;
        Shape along(grid.size(), 1);
        along[axis] = grid[axis];
        Shape whole = grid;
        for (Shape* shape : {&along, &whole}) shape->insert(shape->end(), {rates.size(0), 2});
        axes.push_back(at::stack({angles.cos(), angles.sin()}, -1).to(at::kFloat).view(along).expand(whole));
    }
    const Tensor table = at::cat(axes, -2).contiguous();
    return table.view({1, -1, 1, table.size(-2), 2});
}

Tensor rotaryTableAt(const Tensor& positions_BNA, const Shape& widths, double base) {
    std::vector<Tensor> axes;
    axes.reserve(widths.size());
    for (std::int64_t axis = 0; axis < std::ssize(widths); ++axis)
        axes.push_back(positions_BNA.narrow(2, axis, 1) * frequencies(widths[axis], base, positions_BNA.device()));
    const Tensor angles = at::cat(axes, 2).unsqueeze(2);
    return at::stack({angles.cos().to(at::kFloat), angles.sin().to(at::kFloat)}, 4);
}

bool splitsHead(const Shape& widths, std::size_t axes, std::int64_t headWidth) {
    return widths.size() == axes && std::reduce(widths.begin(), widths.end()) == headWidth &&
           std::ranges::all_of(widths, [](std::int64_t width) { return width % 2 == 0; });
}

Tensor withUnturnedText(const Tensor& table, std::int64_t tokens) {
    const Tensor noTurns = at::zeros({table.size(0), tokens - table.size(1), 1, table.size(3), 2}, table.options());
    noTurns.select(4, 0).fill_(1);
    return at::cat({table, noTurns}, 1);
}

Tensor rotate(const Tensor& x_BNHD, const Tensor& table) {
    return differentiable({x_BNHD}, [&]() -> Derivation {
        const Tensor turns = at::view_as_complex(table);
        return {turn(x_BNHD, turns),
                [turns](const Tensor& gradient) { return std::vector{turn(gradient, turns.conj())}; }};
    });
}

}  // namespace danlu
