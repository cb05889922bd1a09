"""Time zones as Canvas names them, which is as Ruby on Rails does."""

from functools import cache
from zoneinfo import ZoneInfo, available_timezones

# Most of its names are the last part of an IANA name. These are not, or are another zone's.
_OTHER_NAMES = {
    "Africa/Algiers": ["West Central Africa"],
    "Africa/Johannesburg": ["Pretoria"],
    "America/Chicago": ["Central Time (US & Canada)"],
    "America/Denver": ["Mountain Time (US & Canada)"],
    "America/Guatemala": ["Central America"],
    "America/Guyana": ["Georgetown"],
    "America/Halifax": ["Atlantic Time (Canada)"],
    "America/Indiana/Indianapolis": ["Indiana (East)"],
    "America/Juneau": ["Alaska"],
    "America/Lima": ["Quito"],
    "America/Los_Angeles": ["Pacific Time (US & Canada)"],
    "America/Mexico_City": ["Guadalajara"],
    "America/New_York": ["Eastern Time (US & Canada)"],
    "America/Nuuk": ["Greenland"],
    "America/Phoenix": ["Arizona"],
    "America/Regina": ["Saskatchewan"],
    "America/Sao_Paulo": ["Brasilia"],
    "America/St_Johns": ["Newfoundland"],
    "Asia/Bangkok": ["Hanoi"],
    "Asia/Colombo": ["Sri Jayawardenepura"],
    "Asia/Karachi": ["Islamabad"],
    "Asia/Kolkata": ["Chennai", "Mumbai", "New Delhi"],
    "Asia/Muscat": ["Abu Dhabi"],
    "Asia/Shanghai": ["Beijing"],
    "Asia/Tokyo": ["Osaka", "Sapporo"],
    "Asia/Yekaterinburg": ["Ekaterinburg"],
    "Atlantic/Cape_Verde": ["Cape Verde Is."],
    "Europe/London": ["Edinburgh"],
    "Europe/Moscow": ["St. Petersburg"],
    "Europe/Zurich": ["Bern"],
    "Pacific/Apia": ["Samoa"],
    "Pacific/Auckland": ["Wellington"],
    "Pacific/Honolulu": ["Hawaii"],
}


def zone_named(name: str) -> ZoneInfo | None:
    """None for a name that is not known; the teacher is then asked."""
    key = _keys().get(name) if name else None
    return ZoneInfo(key) if key else None


@cache
def _keys() -> dict[str, str]:
    keys = sorted(available_timezones())
    cities = {key.rpartition("/")[2].replace("_", " "): key for key in keys}
    others = {name: key for key, names in _OTHER_NAMES.items() for name in names}
    return cities | {key: key for key in keys} | others
