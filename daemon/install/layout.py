"""Where an installation's files go."""

from pathlib import Path

from redwarp.daemon.config import places

SOCKET_UNIT = "redwarp.socket"
SERVICE_UNIT = "redwarp.service"


class Layout:
    """The paths are as the running system will see them. `staged` gives the one to write to."""

    def __init__(self, is_system: bool, root: Path) -> None:
        self.is_system = is_system
        self.root = root
        self.is_live = root.resolve() == Path("/")
        base = Path("/etc") if is_system else places.config_directory()
        self.units = base / "systemd" / ("system" if is_system else "user")
        self.settings = base / places.SETTINGS_FILE
        self.record = self.settings.with_name("installed.json")
        self.boot_target = "multi-user.target" if is_system else "default.target"
        self.links = {
            self.units / f"{target}.wants" / unit: self.units / unit
            for target, unit in (("sockets.target", SOCKET_UNIT), (self.boot_target, SERVICE_UNIT))
        }
        # These are the system's alone.
        self.exemptions = self.settings.with_name("exempt")
        self.loader_entry = base / "ld.so.conf.d" / "redwarp.conf"
        self.cdi = base / "cdi" / "redwarp.json"

    def staged(self, path: Path) -> Path:
        return self.root / path.relative_to("/")

    def owned(self) -> list[Path]:
        """Every file that may have been written, except the settings."""
        units = [*self.links, *self.links.values()]
        return [*units, *([self.exemptions, self.loader_entry, self.cdi] if self.is_system else [])]
