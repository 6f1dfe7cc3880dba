#pragma once

#include "models/specimens/specimen.h"

namespace danlu::opensora {

Specimens specimens(const SpecimenScale& scale);

}  // namespace danlu::opensora
