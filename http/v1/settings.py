"""What the configuration file says of a key to `/v1`."""

from tutorium.chatbots.settings import Count, SettingsTable


class ApiKeySettings(SettingsTable, frozen=True, kw_only=True):
    key: str
    chatbot: str | None = None  # the only one that it opens, by key or id
    requests_per_minute: Count = 0  # 0 means no limit
