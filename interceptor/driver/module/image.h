// The device code that a program hands over, gathered into the body of a "load a module" request.
#pragma once

#include "../core/buffer.h"

enum { MAX_IMAGE_BYTES = 1 << 30 };

// Each function adds one or more members to `images`, which starts empty.

// An image that comes without a length: a fatbinary or its wrapper, a cubin, PTX, or a linked image.
CUresult images_add_from_memory(struct buffer *images, const void *image);
// A wrapper's fatbinary less its cubins, which are most of it. False unless it has both those and PTX.
bool images_add_without_machine_code(struct buffer *images, const void *image);
CUresult images_add_from_file(struct buffer *images, const char *path);
CUresult images_add_sized(struct buffer *images, const void *image, size_t size);
// The fatbinaries inside a host object or archive.
CUresult images_add_embedded(struct buffer *images, const char *file, size_t size);

// The image that cuLinkComplete returns: the members under a header. Programs keep these on disk.
CUresult images_pack(const struct buffer *images, struct buffer *linked);

bool image_is_wrapper(const void *image);
