"""Writes a deck or a workbook of some size, or reads all its text and prints that size."""
import io
import random
import sys


def write_deck(name: str, slides: int) -> None:
    from PIL import Image
    from pptx import Presentation

    deck = Presentation()
    for n in range(slides):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = f"Topic {n}"
        slide.placeholders[1].text = "\n".join(f"Point {i} of topic {n}" for i in range(5))
        if n % 10 == 0:
            picture = io.BytesIO()
            Image.frombytes("RGB", (256, 256), random.randbytes(256 * 256 * 3)).save(picture, "PNG")
            slide.shapes.add_picture(picture, 0, 0)
    deck.save(name)


def read_deck(name: str) -> int:
    from pptx import Presentation

    return len([[s.text for s in slide.shapes if s.has_text_frame] for slide in Presentation(name).slides])


def write_book(name: str, rows: int) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Data")
    for n in range(1, rows + 1):
        sheet.append([n, f"Item {n}", random.choice(["North", "South"]), random.randrange(10**6) / 100, f"=D{n}*2"])
    book.save(name)


def read_book(name: str) -> int:
    from openpyxl import load_workbook

    return sum(1 for _ in load_workbook(name, read_only=True).active.values)


random.seed(1)
action, name = sys.argv[1:3]
if action == "write":
    (write_deck if name.endswith(".pptx") else write_book)(name, int(sys.argv[3]))
else:
    print((read_deck if name.endswith(".pptx") else read_book)(name))
