import os

import pytest
from PIL import Image

from turkorch.campaign.inputs.images import MAX_IMAGE_BYTES, check_images


def picture(path, kind=None):
    Image.effect_noise((64, 64), 50).convert("RGB").save(path, kind)
    return path


@pytest.mark.parametrize("kind", ["jpeg", "png", "gif", "webp", "bmp"])
def test_content_type_comes_from_the_content(tmp_path, kind):
    path = picture(tmp_path / "cat.dat", kind)
    images, problems = check_images([path], "salt")
    assert (images[path].content_type, problems) == (f"image/{kind}", {})


def test_name_is_stable_salted_and_says_nothing(tmp_path):
    path = picture(tmp_path / "kitten.png")
    first, again, other = (check_images([path], salt)[0][path].name for salt in "aab")
    assert first == again != other
    assert len(bytes.fromhex(first)) == 16


def test_every_unusable_file_is_named_with_its_problem(tmp_path):
    (tmp_path / "text.png").write_text("not a picture")
    picture(tmp_path / "scan.tiff")
    for name in ("cut.png", "cut.jpg"):
        os.truncate(picture(tmp_path / name), 1000)
    os.truncate(picture(tmp_path / "huge.png"), MAX_IMAGE_BYTES + 1)
    expected = {
        "gone.png": "does not exist",
        "text.png": "not an image",
        "scan.tiff": "not an image",
        "cut.png": "cannot be read",
        "cut.jpg": "cannot be read",
        "huge.png": "larger than 10 MB",
        ".": "not a file",
    }
    images, problems = check_images([tmp_path / name for name in expected], "salt")
    assert not images
    for name, problem in expected.items():
        assert problem in problems[tmp_path / name]
