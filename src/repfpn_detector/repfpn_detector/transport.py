"""When to use the shipped Fast DDS profiles."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

PROFILE = Path(__file__).resolve().with_name("fastdds.xml")
"""For a process that sends frames."""
NODE_PROFILE = PROFILE.with_name("fastdds_node.xml")
VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
ADVICE = f"start the camera's driver with {VARIABLE}={PROFILE}, or have it publish reliably"

_OWN_SETTINGS = (VARIABLE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
_OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def profile_environment(environment: Mapping[str, str], profile: Path) -> dict[str, str]:
    """What to add to a process's environment: nothing if the user has set up the transport."""
    settings = {environment.get(name, "") for name in _OWN_SETTINGS} - {"", str(PROFILE)}
    own = settings or any(Path(file).exists() for file in _OWN_FILES)
    # The profile's UDP transport would get round this restriction.
    confined = environment.get("ROS_LOCALHOST_ONLY") == "1"
    return {} if own or confined else {VARIABLE: str(profile)}
