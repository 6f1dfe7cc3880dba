#pragma once

#include "models/family.h"

namespace danlu::cosyvoice {

Family family();

}  // namespace danlu::cosyvoice
