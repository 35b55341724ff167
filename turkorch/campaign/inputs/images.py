"""Local image files: checked before anything is posted, and named so as to reveal nothing."""

import hmac
import stat
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, UnidentifiedImageError

MAX_IMAGE_BYTES = 10 * 2**20
BROWSER_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "AVIF")


@dataclass(frozen=True)
class LocalImage:
    path: Path
    content_type: str
    name: str  # served as /media/<name>; no extension, since formats may differ by class


def check_images(
    paths: Iterable[Path], salt: str
) -> tuple[dict[Path, LocalImage], dict[Path, str]]:
    """The usable images, and what is wrong with each other one, as in "<path> is empty".

    A name depends on the salt, which should be secret, and on the file's content alone.
    """
    images, problems = {}, {}
    for path in dict.fromkeys(paths):
        try:
            images[path] = _inspect(path, salt)
        except FileNotFoundError:
            problems[path] = "does not exist"
        except UnidentifiedImageError:
            problems[path] = f"is not an image that browsers show ({', '.join(BROWSER_FORMATS)})"
        except _Unusable as error:
            problems[path] = str(error)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            problems[path] = f"cannot be read: {error}"
    return images, problems


class _Unusable(Exception):
    pass


def _inspect(path: Path, salt: str) -> LocalImage:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise _Unusable("is not a file")
    if status.st_size > MAX_IMAGE_BYTES:
        raise _Unusable(f"is larger than {MAX_IMAGE_BYTES >> 20} MB")
    with (
        warnings.catch_warnings(action="ignore"),
        Image.open(path, formats=BROWSER_FORMATS) as image,
    ):
        kind = "jpeg" if image.format == "MPO" else str(image.format).lower()  # phones write MPO
        image.verify()
    content = path.read_bytes()
    # Pillow verifies no JPEG short of decoding it. A whole one has an end after its last scan.
    if kind == "jpeg" and content.rfind(b"\xff\xd9") < content.rfind(b"\xff\xda"):
        with Image.open(path) as image:
            image.load()
    name = hmac.digest(salt.encode(), content, "sha256")[:16].hex()
    return LocalImage(path, f"image/{kind}", name)
