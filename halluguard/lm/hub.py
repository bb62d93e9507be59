"""Download a repository's files from the Hugging Face Hub. Importing this loads no torch."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError

from halluguard.errors import SetupError


def download(
    name: str,
    revision: str | None,
    files: list[str],
    *,
    needed: Sequence[str],
    what: str,
    subfolders: bool = False,
) -> Path:
    """Return the folder that holds `files`. A cached copy will do if it matches every pattern of `needed`."""
    snapshot = partial(
        huggingface_hub.snapshot_download,
        name,
        revision=revision,
        allow_patterns=files,
        ignore_patterns=None if subfolders else ["*/*"],
    )
    try:
        # What is here already needs neither the network nor a progress bar.
        with suppress(LocalEntryNotFoundError):
            folder = Path(snapshot(local_files_only=True))
            if all(any(folder.glob(pattern)) for pattern in needed):
                return folder
        return Path(snapshot())
    except LocalEntryNotFoundError as error:
        raise SetupError(
            f"{name} is not on this machine and huggingface.co cannot be reached: "
            "connect once to download it, or point HF_HOME at a cache that holds it."
        ) from error
    except (HfHubHTTPError, HFValidationError) as error:
        raise SetupError(
            f"Cannot get the {what} {name!r} from huggingface.co: "
            "check its name, or set HF_TOKEN if it is gated."
        ) from error
    except OSError as error:
        raise SetupError(f"Cannot download {name} ({error}): free some space, or set HF_HOME.") from error
