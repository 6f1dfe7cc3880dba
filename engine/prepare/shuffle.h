#pragma once

#include <vector>

#include "nn/random.h"

namespace danlu {

/// Not std::shuffle, whose result differs between standard libraries.
template <class Element>
void shuffle(std::vector<Element>& elements, const Random& random) {
    for (std::size_t i = elements.size(); i > 1; --i) std::swap(elements[i - 1], elements[random.at(i).bits() % i]);
}

}  // namespace danlu
