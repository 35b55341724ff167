"""Made-up tasks for the example campaigns, each with the class that it was made from."""

import random
from pathlib import Path

import polars as pl
from PIL import Image, ImageDraw

_OPENINGS = ("", "Hello. ", "Hi, quick question. ", "Sorry to bother you. ", "Good morning. ")
_MESSAGES = {
    "billing": (
        "I was charged twice for order {}.",
        "The invoice for order {} shows the wrong amount.",
        "When will the refund for order {} reach my card?",
    ),
    "delivery": (
        "Parcel {} has not arrived yet.",
        "The courier left parcel {} at the wrong door.",
        "Can parcel {} come on another day?",
    ),
    "account": (
        "I cannot sign in as customer {}.",
        "Please change the email address for customer {}.",
        "The password reset link for customer {} has expired.",
    ),
    "other": (
        "Do you sell item {} in green?",
        "Item {} is lovely, thank you!",
        "Is there a manual for item {}?",
    ),
}
_CORNERS = {"circle": 60, "square": 4, "triangle": 3}


def sample_messages(count: int) -> pl.DataFrame:
    rng, rows = random.Random(0), []
    for number in range(1, count + 1):
        label = rng.choice(list(_MESSAGES))
        message = rng.choice(_MESSAGES[label]).format(rng.randrange(10_000, 100_000))
        rows.append((f"m{number:04}", rng.choice(_OPENINGS) + message, label))
    return pl.DataFrame(rows, ["id", "text", "label"], orient="row")


def sample_shapes(count: int, directory: Path) -> pl.DataFrame:
    """Also draws the pictures, into `directory`/images."""
    rng, rows = random.Random(0), []
    (directory / "images").mkdir(exist_ok=True)
    for number in range(1, count + 1):
        label, name = rng.choice(list(_CORNERS)), f"images/shape-{number:04}.png"
        picture = Image.new("RGB", (160, 160), "white")
        circle, colour = (80, 80, rng.randrange(30, 75)), f"hsl({rng.randrange(360)}, 60%, 45%)"
        ImageDraw.Draw(picture).regular_polygon(circle, _CORNERS[label], rng.randrange(90), colour)
        picture.save(directory / name)
        rows.append((f"s{number:04}", name, label))
    return pl.DataFrame(rows, ["id", "image", "label"], orient="row")
