"""What redwarp accepts at most. docs/internals/formats.md lists these for users."""

MIB = 1 << 20

MAX_TEXT_BYTES = 512 * MIB  # the PTX of one linked module, and any one decompressed payload
MAX_ENTRIES = 4096  # in one fatbinary
MAX_FALSE_STARTS = 64  # things that only start like a fatbinary, in one search
MAX_BLOCK_DEPTH = 256
MAX_EXPRESSION_DEPTH = 64
MAX_DIMENSIONS = 32
MAX_NUMBER_LENGTH = 1024
MAX_REGISTER_RANGE = 1 << 24  # N in `.reg .b32 %r<N>`
# What every other `name<N>` stands for: in one function, and in the variables of a linked module.
MAX_NAMES_IN_RANGES = 1 << 16
MAX_CHARACTERS_IN_RANGES = 16 * MIB
MAX_VARIABLE_BYTES = 1 << 40
MAX_INITIAL_BYTES = 256 * MIB  # all initialisers of a linked module together
MAX_SECTIONS = 1 << 16  # in one cubin
MAX_NAME_BYTES = 256 * MIB  # the names of a cubin's sections together, and those of its symbols
