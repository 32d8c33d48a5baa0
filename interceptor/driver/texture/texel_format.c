#include "texel_format.h"

#include "../../common/texture_types.h"
#include "../core/log.h"

static const unsigned channel_counts[] = {1, 2, 4};

// In the order of the view formats, each of which comes with 1, 2 and 4 channels.
// A normalised format has three codes in the same way.
static const struct channel_format {
    int code;
    enum encoding encoding;
    unsigned bits;
} channel_formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, UNSIGNED, 8},   {CU_AD_FORMAT_SIGNED_INT8, SIGNED, 8},
    {CU_AD_FORMAT_UNSIGNED_INT16, UNSIGNED, 16}, {CU_AD_FORMAT_SIGNED_INT16, SIGNED, 16},
    {CU_AD_FORMAT_UNSIGNED_INT32, UNSIGNED, 32}, {CU_AD_FORMAT_SIGNED_INT32, SIGNED, 32},
    {CU_AD_FORMAT_HALF, FLOATING, 16},           {CU_AD_FORMAT_FLOAT, FLOATING, 32},
    {CU_AD_FORMAT_UNORM_INT8X1, UNORM, 8},       {CU_AD_FORMAT_UNORM_INT16X1, UNORM, 16},
    {CU_AD_FORMAT_SNORM_INT8X1, SNORM, 8},       {CU_AD_FORMAT_SNORM_INT16X1, SNORM, 16},
};

static struct texel_format with_channels(const struct channel_format *channel, unsigned count) {
    return (struct texel_format){channel->encoding, count, channel->bits, count * channel->bits / 8};
}

static CUresult refuse_packed_format(void) {
    return unsupported("a block-compressed or YUV texture format", "such formats are not decoded");
}

CUresult format_of_array(int code, unsigned channels, struct texel_format *format) {
    if (code >= CU_AD_FORMAT_BC1_UNORM && code <= CU_AD_FORMAT_YUV444_16bit_SemiPlanar)
        return refuse_packed_format();
    REQUIRE(channels == 1 || channels == 2 || channels == 4);
    if (code == CU_AD_FORMAT_UNORM_INT_101010_2 && channels == 4) {
        *format = (struct texel_format){UNORM_10_10_10_2, channels, .channel_bits = 10, .bytes = 4};
        return CUDA_SUCCESS;
    }
    for (size_t i = 0; i < COUNT(channel_formats); i++) {
        const struct channel_format *channel = &channel_formats[i];
        bool is_normalized = channel->encoding == UNORM || channel->encoding == SNORM;
        if (code == channel->code + (is_normalized ? (int)channels / 2 : 0)) {
            *format = with_channels(channel, channels);
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult format_of_view(int code, struct texel_format *format) {
    REQUIRE(code >= CU_RES_VIEW_FORMAT_UINT_1X8 && code <= CU_RES_VIEW_FORMAT_UNSIGNED_BC7);
    if (code > CU_RES_VIEW_FORMAT_FLOAT_4X32)
        return refuse_packed_format();
    size_t index = code - CU_RES_VIEW_FORMAT_UINT_1X8, widths = COUNT(channel_counts);
    *format = with_channels(&channel_formats[index / widths], channel_counts[index % widths]);
    return CUDA_SUCCESS;
}
