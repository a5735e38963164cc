"""When to use the shipped Fast DDS profile."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

PROFILE = Path(__file__).resolve().with_name("fastdds.xml")
VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
ADVICE = f"start the camera's driver with {VARIABLE}={PROFILE}, or have it publish reliably"

_OWN_SETTINGS = (VARIABLE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
_OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def profile_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to a process's environment: nothing if the user has set up the transport."""
    own = any(map(environment.get, _OWN_SETTINGS)) or any(Path(f).exists() for f in _OWN_FILES)
    # The profile's UDP transport would get round this restriction.
    confined = environment.get("ROS_LOCALHOST_ONLY") == "1"
    return {} if own or confined else {VARIABLE: str(PROFILE)}
