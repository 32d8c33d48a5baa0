// Fourier transforms. A block takes some pieces of lines through their stages in shared memory.
#include "sides.h"

// A lambda that stayed a function would need the pass copied to local memory.
#define INLINED __attribute__((always_inline))

#define FOR_EACH_POINT(r, first) _Pragma("unroll") for (int r = first; r < radix; r++)

alignas(16) extern __attribute__((address_space(3))) char shared_bytes[];

INLINE uint32_t operator/(uint32_t number, fft_divisor by) {
    return __nvvm_mulhi_ui(2 * number, by.inverse);
}

// Shared memory holds the block's pieces, and then their elements.
template <class Real>
struct Block {
    using T = Complex<Real>;
    const fft_pass &p;
    fft_piece *pieces = (fft_piece *)(char *)shared_bytes;
    Shared<Real> elements = {typename Shared<Real>::Address(shared_bytes + p.per_block * sizeof(fft_piece))};
    uint32_t own;

    INLINE Block(const fft_pass &p) : p(p) {
        int64_t first = int64_t(BLOCK(x)) * p.per_block;
        own = p.pieces - first < p.per_block ? p.pieces - first : p.per_block;
        if (uint32_t which = THREAD(x); which < own)
            pieces[which] = find_piece(p, first + which);
    }

    // After a barrier, calls `use` with a piece, its first element and one of its items.
    INLINE void share(const fft_walk &walk, auto use) const {
        __syncthreads();
        for (uint32_t work = THREAD(x); work < walk.total; work += THREADS(x)) {
            uint32_t slow = work / walk.fastest, fast = work - slow * walk.fastest.value;
            uint32_t which = walk.across ? fast : slow;
            if (which < own)
                use(pieces[which], elements + which * p.tile.pitch, walk.across ? slow : fast);
        }
    }

    INLINE uint32_t place_of_input(uint32_t i) const {
        return i + i / p.tile.run * p.tile.run_padding;
    }

    INLINE uint32_t place_of_result(uint32_t k) const {
        return *in_global_memory<uint16_t>((const char *)p.tile.places + 2 * k);
    }

    INLINE void read_pieces() const {
        if (p.in_access == FFT_HALVED)
            share(p.reading, [&](const fft_piece &piece, Shared<Real> at, uint32_t k) INLINED {
                auto [near, far] = Opposites<Real>::read(p, piece.in, k);
                (at + place_of_input(k ? p.tile.length - k : 0)).set(far);
                (at + place_of_input(k)).set(near);
            });
        else if (p.in_access == FFT_GENERAL)
            share(p.reading, [&](const fft_piece &piece, Shared<Real> at, uint32_t i) INLINED {
                int64_t line = piece.in - piece.in_index * p.in.step;
                T value = read<Real>(p.in, line, piece.in_index + i * p.in_gap);
                (at + place_of_input(i))
                    .set(p.out_gap > 1 ? value * composed_root<Real>(p.roots, i * piece.turn) : value);
            });
    }

    INLINE void write_pieces() const {
        if (p.out_access == FFT_HALVED)
            share(p.writing, [&](const fft_piece &piece, Shared<Real> at, uint32_t k) INLINED {
                Opposites<Real>{(at + place_of_result(k)).get(),
                                (at + place_of_result(k ? p.tile.length - k : 0)).get()}
                    .write(p, piece.out, k);
            });
        else if (p.out_access == FFT_GENERAL)
            share(p.writing, [&](const fft_piece &piece, Shared<Real> at, uint32_t k) INLINED {
                int64_t line = piece.out - piece.out_index * p.out.step;
                write(p.out, line, piece.out_index + k * p.out_gap, (at + place_of_result(k)).get());
            });
    }

    // A thread has one butterfly at a time, whose results take the places of its inputs.
    template <int radix>
    INLINE void run_in_registers(const fft_stage stage) const {
        share(stage.walk, [&](const fft_piece &piece, Shared<Real> at, uint32_t number) INLINED {
            uint32_t j = number / stage.done;
            Shared<Real> places[radix] = {at + (place_of_result(number - j * stage.done.value) + j)};
            T x[radix];
            FOR_EACH_POINT(r, 1)
                places[r] = places[r - 1] + stage.stride;
            if (stage.reads) {
                uint32_t offset = piece.in * sizeof(T) + number * p.in_bytes;
                FOR_EACH_POINT(r, 0)
                    x[r] = at_offset<Real>(p.in.base, offset).get(), offset += stage.butterflies * p.in_bytes;
                if (uint32_t k = number * piece.turn; p.out_gap > 1)
                    FOR_EACH_POINT(r, 0)
                        x[r] = x[r] * composed_root<Real>(p.roots, k), k += stage.butterflies * piece.turn;
            } else {
                FOR_EACH_POINT(r, 0)
                    x[r] = places[r].get();
            }
            butterfly(x);
            if (stage.writes) {
                uint32_t line = (piece.out - piece.out_index * p.out.step) * sizeof(T);
                uint32_t index = piece.out_index + number * p.out_gap;
                uint32_t offset = line + p.out_origin + index * p.out_bytes;
                at_offset<Real>(p.out.base, index ? offset : line).set(x[0]);
                FOR_EACH_POINT(r, 1)
                    at_offset<Real>(p.out.base, offset += stage.butterflies * p.out_gap * p.out_bytes)
                        .set(x[r]);
            } else {
                Global<Real> twiddles = entry_of<Real>(stage.twiddles, j * (radix - 1));
                places[0].set(x[0]);
                FOR_EACH_POINT(r, 1)
                    places[r].set(x[r] * (twiddles + (r - 1)).get());
            }
        });
    }

    // A thread sums one result at a time, into the other half of shared memory.
    INLINE void run_large_prime(const fft_stage stage, int to_other_half) {
        share(stage.walk, [&](const fft_piece &, Shared<Real> at, uint32_t item) INLINED {
            uint32_t number = item / stage.radix, k = item % stage.radix, j = number / stage.done;
            at = at + (place_of_result(number - j * stage.done.value) + j);
            T sum = at.get();
            for (uint32_t r = 1, root = k; r < stage.radix; r++) {
                sum =
                    multiply_add((at + r * stage.stride).get(), entry_of<Real>(stage.roots, root).get(), sum);
                root += root + k < stage.radix ? k : k - stage.radix;
            }
            if (k)
                sum = sum * entry_of<Real>(stage.twiddles, j * (stage.radix - 1) + k - 1).get();
            (at + to_other_half + k * stage.stride).set(sum);
        });
        elements = elements + to_other_half;
    }
};

// The stages come with their largest radix first.
template <class Real, int... radices>
INLINE void transform(const fft_pass &p) {
    Block<Real> block(p);
    block.read_pieces();
    uint32_t s = 0, next = p.tile.stages[0].radix;
    if constexpr (((radices % 2) || ...))
        for (int apart = p.per_block * p.tile.pitch; next > FFT_MIXED_RADIX;
             next = p.tile.stages[++s].radix, apart = -apart)
            block.run_large_prime(p.tile.stages[s], apart);
    (
        [&]() INLINED {
            for (; next == radices; next = p.tile.stages[++s].radix)
                block.template run_in_registers<radices>(p.tile.stages[s]);
        }(),
        ...);
    block.write_pieces();
}

// What a halved access does, for lines that take several passes. A piece is a line.
template <class Real>
INLINE void convert_halved(const fft_pass &p) {
    uint32_t length = p.tile.length;
    for (int64_t line = BLOCK(y); line < p.pieces; line += BLOCKS(y)) {
        fft_piece piece = find_piece(p, line);
        FOR_EACH_INDEX(index, x, length / 2 + 1) {
            uint32_t k = index, opposite = k ? length - k : 0;
            if (p.in_access == FFT_HALVED) {
                auto [near, far] = Opposites<Real>::read(p, piece.in, k);
                auto to = Global<Real>::to(p.out.base) + piece.out;
                (to + opposite * p.out.step).set(far), (to + k * p.out.step).set(near);
            } else {
                auto from = Global<Real>::to(p.in.base) + piece.in;
                Opposites<Real>{(from + k * p.in.step).get(), (from + opposite * p.in.step).get()}.write(
                    p, piece.out, k);
            }
        }
    }
}

// exp(pi i k^2 / length), and the same on both sides of zero, divided for the inverse transform to come.
template <class Real>
INLINE void write_chirp(const fft_chirp &p) {
    FOR_EACH_INDEX(index, x, p.padded) {
        uint64_t k = index < p.padded - index ? index : p.padded - index;
        Complex<Real> value = {};
        if (k < p.length)
            value = conjugate(root_of<Real>(p.roots, k * k % (2 * p.length)));
        if (index < p.length)
            (Global<Real>::to(p.chirp) + index).set(value);
        (Global<Real>::to(p.filter) + index).set(1 / Real(p.padded) * value);
    }
}

#define DEFINE(T)                                                                                            \
    KERNEL redwarp_fft_##T(const fft_pass p) {                                                               \
        transform<RealOf<T>, 16, 8, 4, 2>(p);                                                                \
    }                                                                                                        \
    KERNEL redwarp_fft_mixed_##T(const fft_pass p) {                                                         \
        transform<RealOf<T>, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2>(p);                                     \
    }                                                                                                        \
    KERNEL redwarp_fft_halved_##T(const fft_pass p) {                                                        \
        convert_halved<RealOf<T>>(p);                                                                        \
    }                                                                                                        \
    KERNEL redwarp_fft_chirp_##T(const fft_chirp p) {                                                        \
        write_chirp<RealOf<T>>(p);                                                                           \
    }
DEFINE(c32)
DEFINE(c64)
