#pragma once

#include <vector>

#include "dataset/scenes/glimpse.h"

namespace danlu {

/// The frames from `first` up to `end` belong to no scene. For a hard cut there are none, and `end` is the first frame
/// of the new scene.
struct Transition {
    int first = 0;
    int end = 0;
};

/// No transition depends on frames further away than this.
inline constexpr int kTransitionReach = 256;

/// The cuts, fades and dissolves among frames that follow each other, in no order and perhaps overlapping.
/// docs/contributing/preparing.md gives the rules.
std::vector<Transition> findTransitions(std::span<const Glimpse> frames);

}  // namespace danlu
