import pytest

from support.documents import read_file, text_of
from tutorium.course.document import LeftOut
from tutorium.course.formats import pandoc


def document(body, preamble="", kind="article"):
    return f"\\documentclass{{{kind}}}\n{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}"


def test_latex_is_prose_with_its_macros_and_numbers():
    preamble = r"""\newcommand{\R}{\mathbb{R}} \title{Algebra}\date{Due 3 May}
        \newtheorem{ex}{Exercise}[section] \newcounter{task} \newif\iflong
        \newcommand{\task}{\stepcounter{task}Task \Alph{task}.}
        \makeatletter\renewcommand{\section}{\@startsection{section}{1}}\makeatother"""
    body = r"""\setcounter{section}{2}\section{Roots} Let $x\in\R$, 5\% of it. % SECRET
        \iflong SECRET\else Short.\fi
        \begin{ex}[Easy]\label{e} Add.\end{ex} See \ref{e}. \task{} \task{} \mine{odd words}
        \begin{enumerate}\item One \begin{enumerate}\item In\end{enumerate}\end{enumerate}
        \begin{tabular}{ll} Day & Room\\ \multirow{2}{*}{Mon} & 1\\ & 2\end{tabular}
\begin{verbatim}
5 % 2
\end{verbatim}"""
    page = read_file("a.tex", document(body, preamble).encode())
    assert page.title == "Algebra"
    assert [" ".join(part.split()) for part in page.text.split("\n\n")] == [
        "# Algebra",
        "Due 3 May",
        "## 3 Roots",
        r"Let $x\in\mathbb{R}$, 5% of it. Short.",
        "**Exercise 3.1** (Easy). Add.",
        "See 3.1. Task A. Task B. odd words",
        "1. One",
        "a. In",
        "| Day | Room | | --- | --- | | Mon | 1 | | Mon | 2 |",
        "``` 5 % 2 ```",
    ]
    assert page.problems == [r"it uses \mine, whose meaning was guessed at"]


EXAM = document(
    r"""\begin{questions}
    \question[5] Pick. \begin{choices}\choice 8 \CorrectChoice 7\end{choices}
    \question It is \fillin[{(0,1] SECRET} $[0,1]$][2in]. \answerline[SECRET]
    \question \begin{parts}\part Why? \ifsolutions SECRET\else Write here.\fi \end{parts}
    \begin{Solution}SECRET\end{Solution} \begin{solutionorbox}[2in]SECRET\end{solutionorbox}
    \begin{proof}[Solution]\begin{proof}SECRET\end{proof}SECRET\end{proof}
    \begin{comment}SECRET\end{comment} \solution{1}{\frac{SECRET}{2} \} SECRET}
    \ifprintanswers SECRET \iff \ifx ab \fi SECRET\fi \iffalse SECRET\fi \note{SECRET}
    \iftoggle{answers}{SECRET}{} \ifnum\showsol=1 SECRET\fi \ifstudent\else SECRET\fi
    \red{SECRET} \maybe{SECRET} \begin{key}SECRET\end{key} \begin{work}SECRET\end{work}
    % BEGIN SOLUTION
    SECRET
    % END SOLUTION
    \end{questions}
    \section{Solutions}SECRET\subsection{One}SECRET \section{Next} The \emph{solution} is unique.
    \textbf{Solution:} SECRET""",
    r"""\newif\ifsolutions\solutionstrue \newif\ifstudent\studenttrue \excludecomment{work}
    \newcommand{\red}[1]{\ifsolutions #1\fi} \newtheorem{key}{Solution}
    \newcommand{\maybe}[1]{\ifx\withsolutions\undefined\else #1\fi}""",
    "exam",
)


def test_an_exam_reads_as_the_learners_copy():
    assert " ".join(text_of("a.tex", EXAM).split()) == (
        "1. (5 points) Pick. A. 8 B. 7 2. It is ___. 3. a. Why? Write here."
        " ## 2 Next The *solution* is unique."
    )


def test_a_homework_template_keeps_its_labels():
    problem = (
        r"\newenvironment{problem}[1]{\begin{trivlist}"
        r"\item[\hskip\labelsep{\bfseries Problem #1.}]}{\end{trivlist}}"
    )
    sheet = document(r"\begin{problem}{3} See \cite{knuth}.\end{problem}", problem)
    assert text_of("a.tex", sheet).split() == ["**Problem", "3.**", "See", "[knuth]."]


def test_an_exam_can_show_its_answers():
    exam = r"\begin{choices}\choice 8 \CorrectChoice 7\end{choices} \fillin[Lima]"
    assert text_of("a.tex", exam, show=["solutions"]) == "A. 8\nB. (correct) 7\n\nLima"


def test_without_pandoc_the_source_is_read_and_still_hides(monkeypatch):
    monkeypatch.setattr(pandoc, "_program", lambda: LeftOut(pandoc.MISSING))
    page = read_file("a.tex", EXAM.encode())
    assert "Pick." in page.text and "SECRET" not in page.text and "Correct" not in page.text
    assert page.problems == [f"it is read as source code, as {pandoc.MISSING}"]


def test_input_reaches_only_the_files_that_it_is_given(tmp_path):
    (tmp_path / "other.tex").write_text("SECRET")
    course = {"w/own.sty": rb"\def\who{Euler}", "w/ch/1.tex": b"Sm\xe8k \\who. \\input{ch/1}"}

    def files(path):
        if path not in course:
            raise LeftOut("not there")
        return course[path]

    body = rf"\input{{ch/1}} \input{{{tmp_path}/other}} \get{{{tmp_path}/other.tex}}"
    preamble = r"\usepackage[latin2]{inputenc}\usepackage{own}\newcommand{\get}[1]{\input{#1}}"
    page = read_file("w/a.tex", document(body, preamble).encode(), files=files)
    assert page.text == "Smčk Euler."
    assert page.includes == ["w/ch/1.tex"]
    assert "not in the course" in page.problems[-1]


def test_a_section_that_cannot_be_parsed_costs_no_other():
    page = read_file("a.tex", rb"\section{Torn} \begin{table} x \section{Fine} \emph{Yes}")
    assert page.text.endswith("\\begin{table} x\n```\n\n## 2 Fine\n\n*Yes*")
    assert "source code" in page.problems[0]


def test_files_that_include_each_other_without_end_are_refused():
    with pytest.raises(LeftOut, match="includes more than"):
        read_file("a.tex", rb"\input{x/a}", files=lambda path: rf"\input{{{path}x}}".encode())


def test_styling_costs_no_text_and_adds_none():
    body = r"""\resizebox{\textwidth}{!}{\begin{tabular}{>{\bf\arraybackslash}l|*{2}{S[a=2.1]}}
        Work & \multicolumn{2}{>{\centering}p{2\tabcolsep}}{When}\\ \cmidrule(lr){2-3}
        \multirow{2}{=}{Lab} & May & \makebox[1cm][l]{June}\\ & 1 & 2\end{tabular}}

        \newthought{At first} $\eps$ \markboth{Running head}{}
        \begin{tcolorbox}[title=Mind]Mass.\end{tcolorbox}
        \begin{tcolorbox}[colback=red, title={Solution}]SECRET\end{tcolorbox} \reveal{SECRET}
        \begin{enumerate}\item One \setcounter{enumi}{6}\item Seven\end{enumerate}
        \begin{thebibliography}{9}\bibitem{newton} Principia.\end{thebibliography}"""
    text = text_of("a.tex", document(body, r"\let\eps\varepsilon \let\reveal=\solution"))
    assert " ".join(text.split()) == (
        "| Work | When | When | | --- | --- | --- | | Lab | May | June | | Lab | 1 | 2 |"
        r" At first $\varepsilon$ **Mind** Mass. 1. One 7. Seven [newton] Principia."
    )


def test_a_titled_question_has_its_title_and_points():
    body = r"\begin{questions}\titledquestion{Sums}[3] Add.\end{questions}"
    assert text_of("a.tex", document(body, kind="exam")) == "1. (3 points) **Sums** Add."
