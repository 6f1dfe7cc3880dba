#pragma once

namespace danlu {

/// Joins one lambda for each type of a variant into a visitor for std::visit.
template <class... Cases>
struct Overloaded : Cases... {
    using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace danlu
