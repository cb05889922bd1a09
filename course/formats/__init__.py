"""One reader for each kind of file. `dispatch` imports it when it is needed."""

_CODE = (
    "py r jl java kt scala c h cc cpp hpp cs go rs swift js mjs jsx ts tsx css php rb pl lua sh"
    " bash ps1 sql hs ml m f90 dart ex exs erl clj scm rkt lisp asm vhd v"
)

PICTURE = "it is a picture"  # why one gives no page

# Extension to the module that reads it.
FORMATS = {
    **dict.fromkeys(["md", "markdown", "mdx", "qmd", "rmd", "txt"], "markdown"),
    **dict.fromkeys(["html", "htm", "xhtml"], "html"),
    **dict.fromkeys(_CODE.split(), "source"),
    **dict.fromkeys(["vtt", "srt", "sbv"], "captions"),
    **dict.fromkeys(["csv", "tsv"], "sheets"),
    **dict.fromkeys(["odt", "odp", "odg", "ods"], "opendocument"),
    **dict.fromkeys(["png", "jpg", "jpeg", "gif", "webp", "svg"], "photo"),
    "tex": "latex",
    "epub": "epub",
    "rtf": "rtf",
    "xlsx": "office.excel",
    "ipynb": "notebook",
    "rst": "rst",
    "pdf": "pdf",
    "docx": "office.word",
    "pptx": "office.slides",
}
