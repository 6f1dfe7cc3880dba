#pragma once

namespace danlu::remote {

/// Switches this machine off in the way that ends its rent. Throws Error if it finds none.
void shutDownMachine();

}  // namespace danlu::remote
