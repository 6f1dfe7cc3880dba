#pragma once

#include "models/specimens/specimen.h"

namespace danlu::cosyvoice {

Specimens specimens(const SpecimenScale& scale);

}  // namespace danlu::cosyvoice
