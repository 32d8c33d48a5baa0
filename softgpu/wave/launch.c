#include "launch.h"

#include "isa/instruction.h"

unsigned descriptor_wave_size(const struct target *target, const struct kernel_descriptor *descriptor) {
    return !is_gcn(target) && field(descriptor->properties, 10, 1) ? 32 : 64;
}

unsigned descriptor_vgprs(const struct target *target, const struct kernel_descriptor *descriptor) {
    unsigned granules = field(descriptor->resources1, 0, 6) + 1;
    if (has_unified_registers(target))
        return 8 * granules;
    return MIN(VGPR_COUNT, granules * (descriptor_wave_size(target, descriptor) == 32 ? 8 : 4));
}

unsigned resident_groups(const struct target *target, const struct kernel_descriptor *descriptor,
                         unsigned group_lanes, u64 lds_bytes, unsigned units) {
    unsigned wave_size = descriptor_wave_size(target, descriptor);
    unsigned registers = descriptor_vgprs(target, descriptor) * wave_size / 32;
    if (target->isa >= GFX1030) // it hands out larger granules than the descriptor counts in
        registers = round_up(registers, target->vgprs_per_simd / 64);
    unsigned simds = units * SIMDS_PER_MULTIPROCESSOR / units_per_multiprocessor(target);
    unsigned waves = simds * MIN(target->waves_per_simd, target->vgprs_per_simd / registers);
    unsigned groups = waves / ((group_lanes + wave_size - 1) / wave_size);
    return lds_bytes ? MIN(groups, units * target->lds_bytes / lds_bytes) : groups;
}
