"""Small PDFs for tests."""

import io

import fpdf
import pypdfium2
from PIL import Image, ImageChops


class Pdf(fpdf.FPDF):
    def __init__(self):
        super().__init__(unit="pt")
        self.set_font("helvetica", size=10)
        self.add_page()

    def put(self, x, y, text, size=10, font="helvetica"):
        """Gives the place at which the text ends."""
        self.set_font(font, size=size)
        self.text(x, y, text)
        return x + self.get_string_width(text)

    @property
    def data(self):
        return bytes(self.output())


def handwritten(content, *, page="", notes=()):
    """A page with this content stream and these annotations. It has a font F, the opacities Clear
    and Half, and a layer Off that is switched off. Object 5 draws a tick."""
    annotations = " ".join(f"{7 + n} 0 R" for n in range(len(notes)))
    fields = " ".join(f"{7 + n} 0 R" for n, note in enumerate(notes) if "/Widget" in note)
    font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [{fields}] /DR << {font} >> >>"
        " /OCProperties << /OCGs [6 0 R] /D << /OFF [6 0 R] >> >> >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 595 842] >>",
        f"<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Annots [{annotations}] {page} /Resources <<"
        f" {font} /ExtGState << /Clear << /ca 0 >> /Half << /ca 0.5 >> >>"
        " /Properties << /Off 6 0 R >> >> >>",
        f"<< /Length {len(content)} >> stream\n{content}\nendstream",
        "<< /Subtype /Form /BBox [0 0 9 9] /Length 15 >> stream\n1 1 m 8 8 l S  \nendstream",
        "<< /Type /OCG /Name (Answers) >>",
        *(f"<< /Type /Annot {note} >>" for note in notes),
    ]
    body = "".join(f"{n} 0 obj {each} endobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer << /Root 1 0 R >>\n%%EOF".encode()


def scanned(*lines, turn=1.5, stamp=None):
    """A page with these lines, as a slightly crooked scan."""
    pdf = Pdf()
    for row, line in enumerate(lines):
        pdf.put(60, 100 + 20 * row, line, 12)
    picture = pypdfium2.PdfDocument(pdf.data)[0].render(scale=2, grayscale=True).to_pil()
    scan = Pdf()
    scan.image(picture.rotate(turn, Image.BICUBIC, fillcolor=255), 0, 0, scan.w, scan.h)
    if stamp:
        scan.put(60, 820, stamp, 8)
    return scan.data


def coloured(colour, size=(300, 200)):
    """A PNG that is told from others by its colour."""
    Image.new("RGB", size, colour).save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def colours_in(jpeg):
    """Which of red, lime and blue it shows."""
    red, green, blue = Image.open(io.BytesIO(jpeg)).split()
    others = {"red": (red, green, blue), "lime": (green, red, blue), "blue": (blue, red, green)}
    return {
        name
        for name, (own, *rest) in others.items()
        if ImageChops.subtract(own, ImageChops.lighter(*rest)).getextrema()[1] > 100
    }
