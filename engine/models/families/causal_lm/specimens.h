#pragma once

#include "models/specimens/specimen.h"

namespace danlu::language {

Specimens specimens(const SpecimenScale& scale);

}  // namespace danlu::language
