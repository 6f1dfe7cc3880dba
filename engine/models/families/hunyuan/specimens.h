#pragma once

#include "models/specimens/specimen.h"

namespace danlu::hunyuan {

Specimens specimens(const SpecimenScale& scale);

}  // namespace danlu::hunyuan
