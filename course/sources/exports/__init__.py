"""Exports of learning management systems. Each reader turns an export's files into a `Plan`.

A reader names what may be opened. Whatever it does not know is skipped, so learners' data, grades
and quiz questions stay unread in kinds of activity that do not exist yet, too.
"""
