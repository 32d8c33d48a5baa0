// Gathers the operations of all units.
#pragma once

// Chooses the vector code for this processor. Call it once, before any decoding.
void index_operations(unsigned widest_vector_bits);
