#include "status.h"

const struct status_text *status_text(const struct status_text *texts, int status) {
    static const struct status_text unknown = {
        .status = 0, .name = "unknown status", .description = "unknown status"};
    while (texts->name && texts->status != status)
        texts++;
    return texts->name ? texts : &unknown;
}

__thread const char *called_function;

void say_invalid(const char *expectation) {
    say_once("%s was given an invalid value: it expects %s", called_function, expectation);
}
