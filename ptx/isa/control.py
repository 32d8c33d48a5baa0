"""Control flow."""

from redwarp.ptx.isa.form import form, pure

FORMS = [
    form("bra", "bra uni?", "~label", does="jumps"),
    form("brx", "brx idx uni?", "index:u32, ~labels", does="jumps"),
    form("call", "call uni?", "~first, ~second?, ~third?, ~fourth?", does="calls reads writes varies"),
    form("ret", "ret uni?", does="jumps"),
    form("exit", "exit", does="jumps"),
    form("trap", "trap", does="stops"),
    form("trap", "brkpt", does="stops"),
    form("nanosleep", "nanosleep type=u32", "a", does="sleeps"),
    pure("pmevent", "pmevent mask?", "#event"),
    pure("griddepcontrol", "griddepcontrol action=launch_dependents|wait", arch=90),
]
