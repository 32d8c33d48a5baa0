// Copies between matrices that an array of pointers leads to and one block of memory.
#include "gather.h"

#include "../../base/kernels/numbers.h"

KERNEL redwarp_gather_i32(const gather g) {
    FOR_EACH_INDEX(member, z, g.members)
        FOR_EACH_INDEX(column, y, g.columns)
            FOR_EACH_INDEX(row, x, g.rows) {
                void *matrix = in_global_memory<void *>(g.pointers)[member];
                i32 *apart = in_global_memory<i32>(matrix) + column * g.leading + row;
                i32 *packed = in_global_memory<i32>(g.packed) + (member * g.columns + column) * g.rows + row;
                *(g.scatters ? apart : packed) = *(g.scatters ? packed : apart);
            }
}
