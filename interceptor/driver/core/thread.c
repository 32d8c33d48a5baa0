#include "thread.h"

_Atomic enum driver_state driver_state;
__thread struct thread this_thread;

void call_host_function(CUhostFn function, void *data) {
    bool was_in_callback = this_thread.in_callback;
    this_thread.in_callback = true;
    function(data);
    this_thread.in_callback = was_in_callback;
}
