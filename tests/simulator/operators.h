#pragma once

namespace danlu::test::simulator {

/// Gives the simulated devices every operator that has a CPU kernel.
void registerOperators();

}  // namespace danlu::test::simulator
