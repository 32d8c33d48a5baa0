#include "supervised_launch.h"

#include <inttypes.h>

void describe_launch(struct buffer *text, const struct supervised_launch *supervised) {
    const unsigned *grid = supervised->launch->grid, *block = supervised->launch->block;
    buffer_print(text, "launch %" PRIu64 ", grid %u x %u x %u, block %u x %u x %u", supervised->number,
                 grid[0], grid[1], grid[2], block[0], block[1], block[2]);
}
