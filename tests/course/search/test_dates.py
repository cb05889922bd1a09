import pytest

from tutorium.course.search.dates import dates_in, days_of


def read(text, language="en"):
    """The likeliest reading of each sure date."""
    days = (each.readings[0] for each in dates_in(text, language) if each.sure)
    return " ".join(f"{day.day}.{day.month}.{day.year or ''}" for day in days)


@pytest.mark.parametrize(
    ("language", "text", "days"),
    [
        ("en", "March 3, Mar. 4th, the 5th of March and 6 MARCH 2027", "3.3. 4.3. 5.3. 6.3.2027"),
        ("en", "2027-03-03, 3-Mar-2027, 3/13/27, 3.3.2027", "3.3.2027 3.3.2027 13.3.2027 3.3.2027"),
        ("en", "the twenty-first of May, or May third", "21.5. 3.5."),
        ("en", "Lecture 7 - 3 March, and Nature 2016 Mar 28;12", "3.3. 28.3.2016"),
        ("en", "Week 3 Sept 5 Loops", "5.9."),
        ("en", "on 5 March 10:00, and on 6 March 2 pm", "5.3. 6.3."),
        ("en", "Feb 3, 5 and 10, 2027", "3.2.2027 5.2.2027 10.2.2027"),
        ("en", "March 30 - 2 April", "30.3. 2.4."),
        ("en", "Feb 20^{th}, 10 points", "20.2."),
        ("de", "Die Klausur ist am 3. März 2027 um 14 Uhr", "3.3.2027"),
        ("fi", "Tentti on 12. toukokuuta klo 14.15", "12.5."),
        ("en", "Mitä on maaliskuun 3. päivänä?", "3.3."),
        ("sv", "den 3:e mars och 4 maj", "3.3. 4.5."),
        ("fr", "le 1er février et le 03/04/2027", "1.2. 3.4.2027"),
        ("es", "el 3 de marzo de 2027", "3.3.2027"),
        ("zh", "考试在3月5日", "5.3."),
        ("en", "Group 3 may begin. We may first get 10 of 15 in problem set 3, as in 3.2.", ""),
        ("en", "In May 2027, use Python 3.11.2 at 10.0.0.1", ""),
    ],
)
def test_a_date_is_read_however_it_is_spelled(language, text, days):
    assert read(text, language) == days


def test_the_other_dates_of_a_text_settle_which_number_is_the_month():
    def first(text, language):
        return [day[:2] for day in dates_in(text, language)[0].readings]

    assert first("3/4", "en") == [(3, 4), (4, 3)]
    assert first("3/4 and 25/4", "en") == first("3/4", "sv") == first("3.4.", "fi") == [(4, 3)]
    assert first("3/4 and 4/25", "en") == [(3, 4)]


@pytest.mark.parametrize(
    ("language", "text"),
    [("en", "March 3-5"), ("en", "3/3 to Fri 3/5"), ("en", "3/3-5"), ("de", "3.–5.3.")],
)
def test_a_range_has_the_days_inside_it(language, text):
    days = {day[:2] for day in days_of(dates_in(text, language))}
    assert {(3, 3), (3, 4), (3, 5)} <= days and (3, 6) not in days
