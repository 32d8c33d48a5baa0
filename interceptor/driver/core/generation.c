#include "generation.h"

struct generations generations;
