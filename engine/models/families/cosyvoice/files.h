#pragma once

#include "models/api/family.h"

namespace danlu::cosyvoice {

Family family();

}  // namespace danlu::cosyvoice
