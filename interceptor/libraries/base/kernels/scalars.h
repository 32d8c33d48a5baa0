// Reading a `struct scalar`, and multiplying by it.
#pragma once

#include "../scalar.h"
#include "numbers.h"

template <class T>
INLINE T value_of(const scalar &given, int64_t row = 0) {
    T value = given.pointer ? load<T>(given.pointer, given.type, given.per_row ? row : 0)
                            : convert<T>(c64{given.real, given.imaginary});
    return conjugate_if(given.conjugate, value);
}

// A real factor must not turn an infinite part into two NaNs.
template <class T>
INLINE T scaled(T factor, T value) {
    return imaginary_part(factor) == 0 ? real_part(factor) * value : factor * value;
}
