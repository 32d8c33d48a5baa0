"""Works around a miscompilation of recursive functions by LLVM 22's AMDGPU attributor.

It follows a pointer through a function's return, and takes a value of the callee for the caller's own if the
two are one function. So it does not run on a kernel that recurses.
"""

DISABLE = ["-mllvm", "-amdgpu-attributor-enable=false"]
# What it would have found out. Without this, HIP would set up its own printf and heap for the kernel.
UNUSED_INPUTS = " ".join(
    f'"amdgpu-no-{name}"'
    for name in (
        *("implicitarg-ptr", "hostcall-ptr", "heap-ptr", "multigrid-sync-arg", "default-queue"),
        *("completion-action", "queue-ptr", "dispatch-ptr", "dispatch-id", "lds-kernel-id"),
    )
)
